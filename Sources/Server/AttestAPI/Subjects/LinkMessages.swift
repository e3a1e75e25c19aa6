package import AttestModel
import CAttestMessages

extension LinkAccountRequest: WireDecodable {
    package init(decoding bytes: [UInt8]) throws(CallFailure) {
        self = try Attestd__V1__LinkAccountRequest.decode(bytes) { (wire) throws(CallFailure) in
            guard let account = try? Subject(wire.account) else {
                throw .invalidArgument("account must be 1 to 256 bytes of UTF-8 without control characters")
            }
            return LinkAccountRequest(app: wire.app.name, installation: try Subject(wire.subject), account: account)
        }
    }
}

extension LinkAccountResponse: WireEncodable {
    package var encoded: [UInt8] {
        Attestd__V1__LinkAccountResponse.encode { wire, _ in
            wire.accounts_on_installation = UInt32(accountsOnInstallation)
            wire.installations_of_account = UInt32(installationsOfAccount)
            wire.account_blocked = isAccountBlocked ? 1 : 0
        }
    }
}
