package import AttestHTTP
package import AttestVerifier

/// How one app reaches Apple.
package struct AppleSettings: Sendable {
    package let credentials: AppleCredentials
    package var riskOrigin: HTTPOrigin
    package var deviceCheckOrigin: HTTPOrigin
    /// In the background, over all servers. 0 is on demand only.
    package var refreshesPerSecond: UInt32 = 10
    /// Over all servers. One device can win an offer this many times.
    package var claimsAtOnce = 1

    package init(credentials: AppleCredentials, environment: AppEnvironment) {
        self.credentials = credentials
        let isProduction = environment == .production
        riskOrigin = HTTPOrigin(httpsHost: "data\(isProduction ? "" : "-development").appattest.apple.com")
        deviceCheckOrigin = HTTPOrigin(httpsHost: "api\(isProduction ? "" : ".development").devicecheck.apple.com")
    }
}
