import AttestSupport

extension AuthenticatorData.Credential {
    func checkEnvironment(is expected: AppEnvironment) throws(Rejection) {
        guard environment == expected else {
            throw Rejection(
                .environmentMismatch, of: "environment", expected: expected.rawValue,
                seen: environment?.rawValue ?? "the unknown aaguid \(quoted(aaguid))")
        }
    }

    var environment: AppEnvironment? {
        if aaguid.equals("appattest\0\0\0\0\0\0\0") { return .production }
        return aaguid.equals("appattestdevelop") || aaguid.equals("appattestsandbox") ? .development : nil
    }
}
