/// Reads `12.5` or `12.5%`, from 0 to 100.
package func percentage(in text: String) -> Double? {
    let written = text.trimmed
    let digits = written.hasSuffix("%") ? written.dropLast().trimmed : written
    guard digits.utf8.allSatisfy({ $0.isDigit || $0 == UInt8(ascii: ".") }), let value = Double(digits) else {
        return nil
    }
    return value <= 100 ? value : nil
}

/// To two decimals, without a percent sign or needless zeros.
package func percentText(_ percent: Double) -> String {
    let text = "\((percent * 100).rounded() / 100)"
    return text.hasSuffix(".0") ? String(text.dropLast(2)) : text
}
