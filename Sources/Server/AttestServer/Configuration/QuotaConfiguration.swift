import AttestModel
import AttestService
import AttestSupport

extension AppSettings {
    mutating func readQuotas(_ list: Setting) throws(ConfigurationError) {
        for item in try list.list(atMost: 32, of: "quotas") {
            let quota = try QuotaSettings(item)
            guard !quotas.contains(where: { $0.name == quota.name }) else {
                throw item.problem("another quota has the name \(quoted(quota.name))")
            }
            quotas.append(quota)
        }
    }
}

extension ActionSettings {
    private static let maxQuotas = 8

    mutating func readQuotas(in section: Section, among known: [String]) throws(ConfigurationError) {
        for item in try section.group("quotas")?.listOrOne() ?? [] {
            guard !known.isEmpty else { throw item.problem("needs the app to have quotas") }
            let name = try item.choice(of: known.map { (key: $0, value: $0) })
            guard !quotas.contains(name) else { throw item.problem("names \(quoted(name)) a second time") }
            guard quotas.count < Self.maxQuotas else {
                throw item.problem("an action may have \(Self.maxQuotas) quotas")
            }
            quotas.append(name)
        }
        guard let setting = section["cost"] else { return }
        guard !quotas.isEmpty else { throw setting.problem("needs the action to have quotas") }
        cost = try setting.integer(in: 1...QuotaSettings.maxCost)
    }
}

extension QuotaSettings {
    private static let maxTiers = 32

    fileprivate init(_ group: Setting) throws(ConfigurationError) {
        let section = try Section(group, allowing: ["name", "per", "limit", "window", "tiers", "shadow"])
        let windows = "a duration of whole seconds from 1s to 366d, month or lifetime"
        self.init(
            name: try section.required("name").plainName(),
            limit: try section.required("limit").integer(in: 0...Self.maxLimit),
            window: try section.required("window").value(windows, QuotaWindow.init(text:)))
        isPerApp = try section["per"]?.choice(of: [("subject", false), ("app", true)]) ?? isPerApp
        isShadow = try section["shadow"]?.flag() ?? isShadow
        if let group = section.group("tiers") { try readTiers(group) }
    }

    private mutating func readTiers(_ group: Setting) throws(ConfigurationError) {
        guard !isPerApp else { throw group.problem("is for a quota per: subject, since all share one per: app") }
        guard case .mapping(let entries) = group.yaml.value, entries.count <= Self.maxTiers else {
            throw group.mismatch("up to \(Self.maxTiers) tiers with their limits, such as {plus: 500}")
        }
        let names = try entries.map { (entry) throws(ConfigurationError) in
            try Setting(yaml: entry.key, name: group.name, source: group.source).plainName()
        }
        let section = try Section(group, allowing: names)
        for name in names { tiers[name] = try section.required(name).integer(in: 0...Self.maxLimit) }
    }

    /// For `config check`.
    func summary(among actions: [ActionSettings]) -> String {
        let ofTiers = tiers.sorted(by: <).map { ", \($1) in tier \($0)" }.joined()
        let users = actions.filter { $0.quotas.contains(name) }.map { "\($0.name) costs \($0.cost)" }
        return "quota \(name): \(limit) for \(isPerApp ? "the app" : "each subject")\(ofTiers), window \(window.text)"
            + (isShadow ? ", in shadow mode" : "") + "; "
            + (users.isEmpty ? "NO ACTION CHARGES IT" : users.joined(separator: ", "))
    }
}
