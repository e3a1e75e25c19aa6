import AttestAPI
import AttestCrypto
import AttestGRPC
package import AttestModel
package import AttestSimulator
import AttestSupport
import AttestVerifier
import FoundationEssentials

/// An app on a simulated device, and its HTTP requests as a gateway hands them to `Check`.
package struct SimulatedInstallation: Sendable {
    package let app: String
    package var device: SimulatedDevice
    package let identifier: String
    private let devicePath = "/app-attest/"

    package init(app: String, device: SimulatedDevice) {
        self.init(app: app, device: device, identifier: UUID().uuidString.lowercased())
    }

    init(app: String, device: SimulatedDevice, identifier: String) {
        self.app = app
        self.device = device
        self.identifier = identifier
    }

    /// A request without a proof.
    package func request(_ method: String, _ path: String, action: String = "", body: [UInt8] = []) -> CheckRequest {
        var headers = AppHeaders()
        headers.installation = Array(identifier.utf8)
        let http = AppRequest(method: Array(method.utf8), path: Array(path.utf8), body: .whole(body))
        return CheckRequest(app: app, subject: nil, action: action, http: http, headers: headers)
    }

    /// One of the app's own calls.
    package func deviceCall(_ name: String, body: [UInt8] = []) -> CheckRequest {
        request("POST", devicePath + name, body: body)
    }

    package func enrolment(challenge: String) -> CheckRequest {
        let attestation = Data(device.attest(Array(challenge.utf8))).base64EncodedString()
        let members = [("key_id", "\(device.publicKey.id)"), ("attestation", attestation), ("challenge", challenge)]
        let json = members.map { "\(jsonString($0)):\(jsonString($1))" }.joined(separator: ",")
        return deviceCall("enrol", body: Array("{\(json)}".utf8))
    }

    package mutating func sign(_ request: CheckRequest, challenge: String) -> CheckRequest {
        var signed = request
        signed.headers.challenge = Array(challenge.utf8)
        signed.headers.keyID = Array(device.publicKey.id.description.utf8)
        let assertion = device.assert(request.http.signedText(challenge: signed.headers.challenge))
        signed.headers.assertion = Array(Data(assertion).base64EncodedString().utf8)
        return signed
    }
}

extension CheckResponse {
    /// The challenge or the token in an answer to one of the app's own calls.
    package var grant: String? {
        struct Grant: Decodable {
            let challenge: String?
            let token: String?
        }
        guard let answer, let grant = try? JSONDecoder().decode(Grant.self, from: Data(answer.json.utf8)) else {
            return nil
        }
        return grant.challenge ?? grant.token
    }
}
