/// One labelled block of a PEM file.
package struct PEMBlock: Equatable, Sendable {
    package struct Damage: Error, CustomStringConvertible {
        package let description: String
    }

    package let label: String
    package let der: [UInt8]

    package init(label: String, der: [UInt8]) {
        self.label = label
        self.der = der
    }

    /// Finds the blocks in `text`. OpenSSL's reader skips those that were indented or joined without a line break.
    package static func all(in text: String) throws(Damage) -> [PEMBlock] {
        var pieces = text.split(separator: "-----", omittingEmptySubsequences: false)[...]
        var blocks: [PEMBlock] = []
        while let piece = pieces.popFirst() {
            guard piece.hasPrefix("BEGIN ") else { continue }
            let label = String(piece.dropFirst("BEGIN ".count))
            let body = pieces.popFirst()
            let endLine = pieces.popFirst()
            guard let body, endLine == "END \(label)" else {
                throw Damage(description: "PEM block \(blocks.count + 1) has no END line")
            }
            guard let der = Base64.decode(Array(body.utf8)) else {
                throw Damage(description: "PEM block \(blocks.count + 1) is not base64")
            }
            blocks.append(PEMBlock(label: label, der: der))
        }
        return blocks
    }

    package var text: String {
        let bytesInLine = 48
        let lines = stride(from: 0, to: der.count, by: bytesInLine).map {
            Base64.encode(Array(der[$0...].prefix(bytesInLine))) + "\n"
        }
        return "-----BEGIN \(label)-----\n\(lines.joined())-----END \(label)-----\n"
    }
}
