import FoundationEssentials

/// Bytes as a list of numbers, bare or as Node writes a `Buffer`. Java's are signed.
struct ListedBytes: Decodable {
    private struct Buffer: Decodable {
        let data: [Int]
    }

    let bytes: [UInt8]

    init(from decoder: any Decoder) throws {
        let numbers = try (try? [Int](from: decoder)) ?? Buffer(from: decoder).data
        guard numbers.allSatisfy((-128...255).contains) else { throw ToolFailure("a number is not a byte") }
        bytes = numbers.map(UInt8.init(truncatingIfNeeded:))
    }

    init?(json: [UInt8]) {
        guard (try? checkCostOfDecoding(json)) != nil,
            let listed = try? JSONDecoder().decode(Self.self, from: Data(json))
        else { return nil }
        self = listed
    }
}
