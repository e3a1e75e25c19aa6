import AttestSupport

/// A mistake in the configuration, with the file, line and setting.
package struct ConfigurationError: Error, Equatable, CustomStringConvertible {
    package let description: String

    init(_ description: String) {
        self.description = description
    }

    init(file: String, line: Int, setting: String, _ problem: String) {
        description = "\(escaped(file)):\(line): \(setting.isEmpty ? "" : "\(setting): ")\(problem)"
    }
}
