import AttestAPI
import AttestCrypto
import AttestGRPC
import AttestModel
import AttestSupport

/// One entry of `callers`. It has a token, a certificate's name, or both, and a call must show all that it has.
struct CallerEntry: Sendable {
    let caller: Caller
    /// Digests have one length, so comparing them tells nothing about the length of a token.
    let tokenDigest: [UInt8]?
    let certificateName: [UInt8]?
    /// Whole services, and single methods as `service/method`.
    let services: [String]

    init(_ caller: Caller, token: String?, certificateName: String?, services: [String]) {
        self.caller = caller
        self.services = services
        self.certificateName = certificateName.map { Array($0.utf8) }
        tokenDigest = token.map { sha256(Array($0.utf8)) }
    }

    fileprivate func matches(tokenDigest shown: [UInt8]?, certificateNames: [[UInt8]]) -> Bool {
        if let certificateName, !certificateNames.contains(certificateName) { return false }
        guard let tokenDigest, let shown else { return tokenDigest == nil && shown == nil }
        return equalInConstantTime(tokenDigest, shown)
    }
}

/// Who may call which service. A service that a caller's entry does not list is closed to it, but for reflection.
struct Callers: Gate {
    /// The services that the configuration can grant.
    static let grantableServices = [
        AppAttestRPC.service, DeviceCheckRPC.service, RolloutRPC.service, KeyRPC.service, TokenRPC.service,
        QuotaRPC.service,
    ]

    /// The methods that it can grant singly, as `service/method`.
    static let grantableMethods = grantableServices.flatMap { service in
        declaredMethods(of: service).map { "\(service)/\($0)" }
    }

    private static let bearerScheme = "bearer "

    let all: [CallerEntry]

    func authorize(_ credentials: Credentials, to path: String) throws(Status) -> any Principal {
        let token = try credentials.authorization.map(Self.bearerToken)
        // Envoy's service is only another front of `Check`.
        let needed = path == EnvoyRPC.check.path ? AppAttestRPC.check.path : path
        return try caller(withToken: token, certificateNames: credentials.certificateNames, calling: needed)
    }

    func caller(withToken token: [UInt8]?, certificateNames: [[UInt8]], calling path: String) throws(Status) -> Caller {
        let method = String(path.dropFirst())
        let service = String(method.prefix { $0 != "/" })
        let digest = token.map { sha256($0) }
        // Every entry is compared, so the time does not tell which one matched. A certificate may have the names of
        // several callers, and then has the services of each.
        let matches = all.filter { $0.matches(tokenDigest: digest, certificateNames: certificateNames) }
        guard let first = matches.first else {
            let cause =
                token == nil ? "the call has no token, and no caller's certificate" : "the token is not a caller's"
            throw Status(.unauthenticated, cause)
        }
        if let granted = matches.first(where: { $0.services.contains(service) || $0.services.contains(method) }) {
            return granted.caller
        }
        if Reflection.ownServices.contains(service) { return first.caller }
        throw Status(.permissionDenied, "caller \(quoted(first.caller.name)) may not use \(method)")
    }

    private static func bearerToken(in header: [UInt8]) throws(Status) -> [UInt8] {
        guard header.starts(with: bearerScheme.utf8, by: { $0.lowercased == $1 }) else {
            throw Status(.unauthenticated, "authorization must be \"Bearer\", a space and a token")
        }
        return Array(header.dropFirst(bearerScheme.utf8.count).drop { $0 == .space })
    }
}
