import AttestHTTP
import AttestService
import AttestSupport
import AttestVerifier

extension AppleSettings {
    init(_ group: Setting, for environment: AppEnvironment) throws(ConfigurationError) {
        let section = try Section(
            group,
            allowing: [
                "team_id", "key_id", "private_key_file", "risk_url", "device_check_url", "refreshes_per_second",
                "claims_at_once",
            ])
        let teamID = try section.required("team_id").appleID()
        let keyID = try section.required("key_id").appleID()
        let credentials = try section.required("private_key_file").file {
            try AppleCredentials(teamID: teamID, keyID: keyID, pem: $0)
        }
        self.init(credentials: credentials, environment: environment)
        riskOrigin = try section["risk_url"]?.origin() ?? riskOrigin
        deviceCheckOrigin = try section["device_check_url"]?.origin() ?? deviceCheckOrigin
        refreshesPerSecond = try section["refreshes_per_second"]?.integer(in: 0...10_000) ?? refreshesPerSecond
        claimsAtOnce = try section["claims_at_once"]?.integer(in: 1...10_000) ?? claimsAtOnce
    }
}

extension Setting {
    fileprivate func appleID() throws(ConfigurationError) -> String {
        try value("10 capital letters and digits") { text in
            let id = text.trimmed
            return id.utf8.count == 10 && id.utf8.allSatisfy { $0.isUppercaseLetter || $0.isDigit } ? id : nil
        }
    }

    fileprivate func origin() throws(ConfigurationError) -> HTTPOrigin {
        try value("an https:// URL, or an http:// one on loopback, without credentials or a query") {
            HTTPOrigin($0.trimmed)
        }
    }
}
