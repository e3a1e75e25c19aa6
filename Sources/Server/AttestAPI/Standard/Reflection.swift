import AttestGRPC
package import AttestModel
import AttestSupport
import CAttestMessages

/// Answers server reflection's questions. Its two versions differ only in their names.
package struct Reflection: Sendable {
    private typealias Request = Grpc__Reflection__V1__ServerReflectionRequest
    private typealias Response = Grpc__Reflection__V1__ServerReflectionResponse

    package static let ownServices = [
        "grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection",
    ]
    package static let paths = ownServices.map { "/\($0)/ServerReflectionInfo" }

    private let services: [String]
    private let catalog = ProtoCatalog.embedded

    /// `services` are those that the server offers besides reflection.
    package init(services: [String]) {
        self.services = services + Self.ownServices
    }

    package func answer(_ bytes: [UInt8]) throws(CallFailure) -> [UInt8] {
        // The response repeats the request, so a large one would only be echoed.
        guard bytes.count <= 4096 else { throw .invalidArgument("a reflection request may have at most 4096 bytes") }
        return try Request.decode(bytes) { request in
            Response.encode { response, arena in
                response.valid_host = request.host
                response.original_request = arena.make(Request.self) { $0 = request }
                fill(&response, answering: request, in: arena)
            }
        }
    }

    private func fill(_ response: inout Response, answering request: Request, in arena: Arena) {
        switch request.message_request_case {
        case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_LIST_SERVICES:
            response.setServices(services, in: arena)
        case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_BY_FILENAME:
            let name = request.file_by_filename.text
            response.setFiles(catalog.descriptors(for: name), orMissing: "file \(quoted(name))", in: arena)
        case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_CONTAINING_SYMBOL:
            let symbol = request.file_containing_symbol.text
            let files = catalog.fileName(defining: symbol).map(catalog.descriptors) ?? []
            response.setFiles(files, orMissing: "symbol \(quoted(symbol))", in: arena)
        case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_FILE_CONTAINING_EXTENSION:
            response.setFiles([], orMissing: "extension", in: arena)
        case GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_ALL_EXTENSION_NUMBERS_OF_TYPE:
            let type = request.all_extension_numbers_of_type.text
            guard catalog.fileName(defining: type) != nil else {
                return response.setFiles([], orMissing: "type \(quoted(type))", in: arena)
            }
            response.setNoExtensions(of: type, in: arena)
        default:
            response.setError(Status(.invalidArgument, "the request asks for nothing"), in: arena)
        }
    }
}

extension Grpc__Reflection__V1__ServerReflectionResponse {
    fileprivate mutating func setServices(_ names: [String], in arena: Arena) {
        message_response_case =
            GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_LIST_SERVICES_RESPONSE
        let services = names.map { name in
            Optional(arena.make(Grpc__Reflection__V1__ServiceResponse.self) { $0.name = arena.bytes(name) })
        }
        list_services_response = arena.make(Grpc__Reflection__V1__ListServiceResponse.self) {
            arena.setList(count: &$0.n_service, items: &$0.service, to: services)
        }
    }

    fileprivate mutating func setFiles(_ files: [[UInt8]], orMissing wanted: String, in arena: Arena) {
        guard !files.isEmpty else { return setError(Status(.notFound, "this server has no \(wanted)"), in: arena) }
        message_response_case =
            GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_FILE_DESCRIPTOR_RESPONSE
        file_descriptor_response = arena.make(Grpc__Reflection__V1__FileDescriptorResponse.self) {
            arena.setList(
                count: &$0.n_file_descriptor_proto, items: &$0.file_descriptor_proto, to: files.map(arena.bytes))
        }
    }

    fileprivate mutating func setNoExtensions(of type: String, in arena: Arena) {
        message_response_case =
            GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_ALL_EXTENSION_NUMBERS_RESPONSE
        all_extension_numbers_response = arena.make(Grpc__Reflection__V1__ExtensionNumberResponse.self) {
            $0.base_type_name = arena.bytes(type)
        }
    }

    fileprivate mutating func setError(_ status: Status, in arena: Arena) {
        message_response_case = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_ERROR_RESPONSE
        error_response = arena.make(Grpc__Reflection__V1__ErrorResponse.self) {
            $0.error_code = Int32(status.code.rawValue)
            $0.error_message = arena.bytes(status.message)
        }
    }
}
