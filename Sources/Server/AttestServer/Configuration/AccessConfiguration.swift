import AttestModel
import AttestNetworking
import AttestService
import AttestSupport

/// The same certificates for each front. They differ in the protocol that they offer.
struct ServingTLS: Sendable {
    let grpc: TLSContext
    let http: TLSContext

    init(identity: TLSIdentity, clientRoots: TLSCertificates?) throws(TLSFailure) {
        grpc = try TLSContext(serving: .http2, as: identity, clientRoots: clientRoots)
        http = try TLSContext(serving: .http1, as: identity, clientRoots: clientRoots)
    }
}

extension Section {
    /// From `certificate_file` and `key_file`, of which neither goes without the other.
    func tlsIdentity() throws(ConfigurationError) -> TLSIdentity {
        let chain = try required("certificate_file").file(TLSCertificates.init)
        return try required("key_file").file { try TLSIdentity(chain: chain, keyPEM: $0) }
    }
}

extension Configuration {
    mutating func readAccess(from root: Section) throws(ConfigurationError) {
        var checksCertificates = false
        if let group = root.group("tls") {
            let section = try Section(group, allowing: ["certificate_file", "key_file", "client_ca_file"])
            let identity = try section.tlsIdentity()
            let roots = try section["client_ca_file"]?.file(TLSCertificates.init)
            checksCertificates = roots != nil
            do {
                tls = try ServingTLS(identity: identity, clientRoots: roots)
            } catch {
                throw group.problem(error.description)
            }
        }
        allowsAnonymous = try root["allow_anonymous"]?.flag() ?? false
        if let list = root.group("callers") {
            var all: [CallerEntry] = []
            for item in try list.list() {
                let caller = try readCaller(item, checksCertificates: checksCertificates)
                if let twin = all.first(where: caller.clashes) {
                    throw item.problem("has the name or the credentials of caller \(quoted(twin.caller.name))")
                }
                all.append(caller)
            }
            guard !all.isEmpty else { throw list.problem("needs at least one caller") }
            callers = Callers(all: all)
        }
        for name in ["listen", "http_listen", "api_listen"] {
            guard let setting = root[name], let problem = problem(servingOn: try setting.endpoint()) else { continue }
            throw setting.problem(problem)
        }
    }

    /// What is wrong with serving this address, if anything.
    func problem(servingOn address: Endpoint) -> String? {
        guard callers == nil, !allowsAnonymous, !address.isLoopback else { return nil }
        return "\(address) is not a loopback address, and without callers anyone who reaches it may call; "
            + "add callers, or set allow_anonymous: true if the network keeps strangers out"
    }

    private func readCaller(_ item: Setting, checksCertificates: Bool) throws(ConfigurationError) -> CallerEntry {
        let section = try Section(
            item, allowing: ["name", "token", "token_file", "certificate_name", "services", "apps"])
        guard section["token"] == nil || section["token_file"] == nil else {
            throw item.problem("give token or token_file, not both")
        }
        let tokenInFile = try section["token_file"]?.file(checkedToken)
        let token = try section["token"]?.secret(checkedToken) ?? tokenInFile
        let certificateName = try section["certificate_name"]?.text().trimmed
        guard token != nil || certificateName != nil else { throw item.problem("needs a token or a certificate_name") }
        if let setting = section["certificate_name"], !checksCertificates {
            throw setting.problem("needs tls.client_ca_file")
        }
        let grantable = Callers.grantableServices + Callers.grantableMethods
        let services = grantable.map { (key: String($0.trimmingPrefix("attestd.v1.")), value: $0) }
        let appNames = apps.map { (key: $0.name, value: $0.name) }
        let caller = Caller(
            name: try section.required("name").text().trimmed,
            // An empty list could mean all or none, so it is refused.
            apps: try section["apps"]?.choices(of: appNames))
        return CallerEntry(
            caller, token: token, certificateName: certificateName,
            services: try section.required("services").choices(of: services))
    }
}

private struct BadToken: Error, CustomStringConvertible {
    let description = "expected a token of 16 to 1024 visible ASCII characters, as openssl rand -hex 32 gives"
}

func checkedToken(_ text: String) throws -> String {
    let token = text.trimmed
    guard (16...1024).contains(token.utf8.count), token.utf8.allSatisfy(\.isVisible) else { throw BadToken() }
    return token
}

extension CallerEntry {
    fileprivate func clashes(with other: CallerEntry) -> Bool {
        if caller.name == other.caller.name { return true }
        guard tokenDigest == other.tokenDigest else { return false }
        return tokenDigest != nil || certificateName == other.certificateName
    }
}
