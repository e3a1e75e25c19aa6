import AttestModel
import CAttestMessages

// The oneof is a C union with the field's number beside it, and both requests use the same numbers.
extension Proof.SignedContent {
    private static let dataField = ATTESTD__V1__ASSERT_REQUEST__SIGNED_CONTENT_CLIENT_DATA.rawValue
    private static let hashField = ATTESTD__V1__ASSERT_REQUEST__SIGNED_CONTENT_CLIENT_DATA_HASH.rawValue

    init(field: UInt32, _ value: ProtobufCBinaryData) {
        self =
            switch field {
            case Self.dataField: .clientData(value.bytes)
            case Self.hashField: .clientDataHash(value.bytes)
            default: .challengeText
            }
    }

    var fieldNumber: UInt32 {
        switch self {
        case .clientData, .request: Self.dataField
        case .clientDataHash: Self.hashField
        case .challengeText: 0
        }
    }

    func fieldValue(challenge: [UInt8]) -> [UInt8] {
        switch self {
        case .request(let request): request.signedText(challenge: challenge)
        case .clientData(let bytes), .clientDataHash(let bytes): bytes
        case .challengeText: []
        }
    }
}

extension RequestLabels {
    init(action: ProtobufCBinaryData, clientVersion: ProtobufCBinaryData) {
        self.init(action: action.name, clientVersionBytes: clientVersion.bytes)
    }
}
