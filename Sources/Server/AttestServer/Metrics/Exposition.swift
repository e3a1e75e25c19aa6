import AttestNetworking

/// Text in Prometheus's format. Label values come from the configuration and from enums, so none needs escaping.
struct Exposition {
    typealias Labels = KeyValuePairs<String, String>

    private(set) var text = ""
    private var family = ""

    mutating func begin(_ type: String, _ name: String, _ help: String) {
        family = name
        text += "# HELP \(name) \(help)\n# TYPE \(name) \(type)\n"
    }

    mutating func add(_ value: some Numeric, _ labels: Labels = [:]) {
        line(family, Array(labels), value)
    }

    mutating func add(_ value: some Numeric, labelled labels: [(key: String, value: String)]) {
        line(family, labels, value)
    }

    mutating func add(_ histogram: LatencyHistogram, _ labels: Labels = [:]) {
        var soFar: UInt64 = 0
        for (bound, count) in zip(LatencyHistogram.bounds.map { "\(Double($0) / 1e6)" } + ["+Inf"], histogram.counts) {
            soFar += count
            line(family + "_bucket", Array(labels) + [("le", bound)], soFar)
        }
        line(family + "_sum", Array(labels), Double(histogram.totalMicroseconds) / 1e6)
        line(family + "_count", Array(labels), soFar)
    }

    private mutating func line(_ name: String, _ labels: [(key: String, value: String)], _ value: some Numeric) {
        let pairs = labels.map { "\($0)=\"\($1)\"" }.joined(separator: ",")
        text += "\(name)\(pairs.isEmpty ? "" : "{\(pairs)}") \(value)\n"
    }
}
