import AttestModel
import CAttestMessages

/// The .proto files that the server was built from, as `FileDescriptorProto`s.
struct ProtoCatalog: Sendable {
    private struct File {
        let descriptor: [UInt8]
        let dependencies: [String]
    }

    static let embedded: ProtoCatalog = {
        var size = 0
        let start = attest_file_set(&size)
        do throws(CallFailure) {
            return try ProtoCatalog(fileSet: Array(UnsafeBufferPointer(start: start, count: size)))
        } catch {
            preconditionFailure("the embedded descriptors are damaged: \(error)")
        }
    }()

    private var files: [String: File] = [:]
    private var fileNamesBySymbol: [String: String] = [:]
    private(set) var methodsByService: [String: [String]] = [:]
    private(set) var schema = Schema()

    private init(fileSet: [UInt8]) throws(CallFailure) {
        let descriptors = try Outline__FileSet.decode(fileSet) {
            UnsafeBufferPointer(start: $0.files, count: $0.n_files).map(\.bytes)
        }
        for descriptor in descriptors {
            try Outline__File.decode(descriptor) { file in
                let dependencies = UnsafeBufferPointer(start: file.dependencies, count: file.n_dependencies).map(\.text)
                files[file.name.text] = File(descriptor: descriptor, dependencies: dependencies)
                schema.add(file)
                for symbol in file.symbols { fileNamesBySymbol["\(file.package_name.text).\(symbol)"] = file.name.text }
                for service in elements(file.n_services, file.services) {
                    let methods = elements(service.n_methods, service.methods).map(\.name.text)
                    methodsByService["\(file.package_name.text).\(service.name.text)"] = methods
                }
            }
        }
    }

    func fileName(defining symbol: String) -> String? {
        fileNamesBySymbol[symbol]
    }

    /// The file, then everything that it imports, directly or not.
    func descriptors(for name: String) -> [[UInt8]] {
        var names = [name]
        var descriptors: [[UInt8]] = []
        while descriptors.count < names.count, let file = files[names[descriptors.count]] {
            descriptors.append(file.descriptor)
            names += file.dependencies.filter { !names.contains($0) }
        }
        return descriptors
    }
}

/// The names of a service's methods, as its .proto file declares them.
package func declaredMethods(of service: String) -> [String] {
    ProtoCatalog.embedded.methodsByService[service] ?? []
}

private func scope(_ parent: String, with children: [String]) -> [String] {
    [parent] + children.map { "\(parent).\($0)" }
}

extension Outline__File {
    fileprivate var symbols: [String] {
        elements(n_messages, messages).flatMap(\.symbols) + elements(n_enums, enums).map(\.name.text)
            + elements(n_services, services).flatMap {
                scope($0.name.text, with: elements($0.n_methods, $0.methods).map(\.name.text))
            }
    }
}

extension Outline__Message {
    fileprivate var symbols: [String] {
        let leaves = elements(n_fields, fields).map(\.name.text) + elements(n_enums, enums).map(\.name.text)
        return scope(name.text, with: leaves + elements(n_messages, messages).flatMap(\.symbols))
    }
}
