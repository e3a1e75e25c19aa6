import AttestNetworking
import AttestSupport

/// The sizes of a private Redis's data files at its last clean stop.
///
/// Redis loads whatever is left of a file that was cut short, as by a copy that did not finish. Only a record of
/// what the file held can show that.
struct StopRecord {
    private static let formatLine = "attestd stop record, format 1"

    let folder: String

    private var path: String {
        "\(folder)/stopped"
    }

    func write() throws(SystemFailure) {
        let lines = dataFileSizes().sorted(by: <).map { name, size in "\(size) \(name)" }
        try Files.write(([Self.formatLine] + lines).joined(separator: "\n") + "\n", to: path)
    }

    /// Throws if data is missing. Otherwise it removes the record, since Redis is about to change its files.
    func checkAndRemove() throws(SystemFailure) {
        guard Files.exists(path) else { return }
        let recorded = try read()
        let present = dataFileSizes()
        // An attestd that keeps no record may have run since. If its Redis rewrote the data, the files have new names.
        let wasRewritten = present.keys.contains { recorded[$0] == nil }
        for (name, size) in recorded.sorted(by: <) {
            if present[name] == nil, wasRewritten { continue }
            guard present[name] ?? 0 < size else { continue }
            throw SystemFailure(
                "\(escaped("\(folder)/\(name)")) has \(present[name] ?? 0) of the \(size) bytes that it had when attestd "
                    + "stopped, so keys and counters are missing. Restore it, or delete \(escaped(path)) to go on "
                    + "with what is left")
        }
        Files.remove(path)
    }

    private func read() throws(SystemFailure) -> [String: Int] {
        let lines = try Files.readText(path).split(whereSeparator: \.isNewline)
        guard lines.first.map(String.init) == Self.formatLine else { return [:] }
        var sizes: [String: Int] = [:]
        for line in lines.dropFirst() {
            let parts = line.split(separator: " ", maxSplits: 1)
            if parts.count == 2 { sizes[String(parts[1])] = Int(parts[0]) }
        }
        return sizes
    }

    /// Redis 6.2 has one file, and later versions have a folder of them.
    private func dataFileSizes() -> [String: Int] {
        let inFolder = Files.names(in: "\(folder)/appendonlydir").filter { !$0.hasPrefix("temp-") }
        var sizes: [String: Int] = [:]
        for name in ["appendonly.aof"] + inFolder.map({ "appendonlydir/\($0)" }) {
            sizes[name] = Files.size(of: "\(folder)/\(name)")
        }
        return sizes
    }
}
