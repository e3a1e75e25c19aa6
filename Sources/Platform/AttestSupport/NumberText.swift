// Foundation's formatting of numbers needs ICU, which would add tens of megabytes to the program.

/// The last `count` digits of a number that is not negative, with zeros in front if it has fewer.
package func zeroPadded(_ number: some BinaryInteger, to count: Int) -> String {
    let digits = String(repeating: "0", count: count) + String(number)
    return String(digits.suffix(count))
}

/// With commas between the thousands.
package func grouped(_ number: Int) -> String {
    if number < 0 { return "-" + grouped(-number) }
    return number < 1000 ? "\(number)" : "\(grouped(number / 1000)),\(zeroPadded(number % 1000, to: 3))"
}

/// With a fixed number of decimals, for a number that is not negative.
package func fixed(_ number: Double, decimals: Int) -> String {
    let scale = (0..<decimals).reduce(1) { scale, _ in scale * 10 }
    guard let units = Int(exactly: (number * Double(scale)).rounded()) else { return "\(number)" }
    return "\(units / scale).\(zeroPadded(units % scale, to: decimals))"
}

/// Such as "1 key" or "1,200 keys".
package func counted(_ number: Int, _ noun: String) -> String {
    "\(grouped(number)) \(noun)\(number == 1 ? "" : "s")"
}

extension [UInt8] {
    /// For a number that is not negative, on a path where a `String` in between would cost too much.
    package mutating func append(decimal number: Int) {
        if number >= 10 { append(decimal: number / 10) }
        append(UInt8(ascii: "0") + UInt8(number % 10))
    }
}
