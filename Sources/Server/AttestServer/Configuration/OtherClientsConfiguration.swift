import AttestHTTP
import AttestService
import AttestSupport
import AttestVerifier

// An app's ways in for clients without App Attest.
extension AppSettings {
    private static let maxProviders = 16
    private static let maxDebugSecrets = 64

    mutating func readDebugSecrets(_ list: Setting) throws(ConfigurationError) {
        guard environment == .development else {
            throw list.problem(
                "is refused in production, where only Apple vouches for a key; set environment: development")
        }
        for item in try list.list(atMost: Self.maxDebugSecrets, of: "secrets") {
            let section = try Section(item, allowing: ["name", "secret", "secret_file"])
            let name = try section.required("name").plainName()
            guard !debugSecrets.contains(where: { $0.name == name }) else {
                throw item.problem("another secret has the name \(quoted(name))")
            }
            let texts = [try section["secret"]?.secret(checkedToken), try section["secret_file"]?.file(checkedToken)]
            guard case let given = texts.compactMap({ $0 }), given.count == 1 else {
                throw item.problem("give either secret or secret_file")
            }
            debugSecrets.append(DebugSecret(name: name, text: given[0]))
        }
    }

    mutating func readProviders(_ list: Setting) throws(ConfigurationError) {
        for item in try list.list(atMost: Self.maxProviders, of: "providers") {
            let section = try Section(item, allowing: ["name"] + IssuerSettings.settingNames)
            let name = try section.required("name").plainName()
            guard !providers.contains(where: { $0.name == name }) else {
                throw item.problem("another provider has the name \(quoted(name))")
            }
            let isAnotherIssuer = IssuerSettings.settingNames.contains { section[$0] != nil }
            let issuer = isAnotherIssuer ? try IssuerSettings(section) : nil
            if let header = issuer?.header, (providers.map(\.issuer?.header) + [subjectHeader]).contains(header) {
                throw try section.required("header").problem("is already another provider's, or the subject_header")
            }
            providers.append(ProviderSettings(name: name, issuer: issuer))
        }
    }
}

extension IssuerSettings {
    fileprivate static let settingNames = ["header", "jwks_url", "issuer", "audience", "allowed_subs"]

    fileprivate init(_ section: Section) throws(ConfigurationError) {
        let allowedSubs = try section["allowed_subs"]?.listOrOne().map { (item) throws(ConfigurationError) in
            try item.text().trimmed
        }
        if let setting = section["allowed_subs"], allowedSubs == [] {
            throw setting.problem("is empty; leave it out to allow any")
        }
        self.init(
            header: try section.required("header").headerName(
                "the header with its tokens, such as X-Firebase-AppCheck"),
            keysURL: try section.required("jwks_url").value(
                "a URL that starts with https://, or with http:// on loopback"
            ) {
                HTTPResource($0.trimmed)
            },
            name: try section.required("issuer").text().trimmed,
            audience: try section.required("audience").text().trimmed,
            allowedSubs: allowedSubs)
    }
}

extension Setting {
    func list(atMost limit: Int, of kind: String) throws(ConfigurationError) -> [Setting] {
        let items = try list()
        guard items.count <= limit else { throw problem("has \(items.count) \(kind), and the limit is \(limit)") }
        return items
    }
}
