import AttestNetworking

/// The options that say what a device signs.
extension Arguments {
    static var signedDataOptions: [Option] {
        [
            Option("--challenge", "TEXT", help: "The challenge. Without client data, it is what is signed"),
            Option("--client-data", "TEXT", help: "What is signed"),
            Option("--client-data-file", "FILE", help: "The same, byte for byte from a file"),
        ]
    }

    var challenge: [UInt8]? {
        self["--challenge"].map { Array($0.utf8) }
    }

    func clientData() throws(Misuse) -> [UInt8]? {
        guard let path = self["--client-data-file"] else { return self["--client-data"].map { Array($0.utf8) } }
        guard !has("--client-data") else { throw Misuse("give --client-data or --client-data-file, not both") }
        do {
            return try Files.read(path, atMost: 4 << 20)
        } catch {
            throw Misuse("--client-data-file: \(error)")
        }
    }
}
