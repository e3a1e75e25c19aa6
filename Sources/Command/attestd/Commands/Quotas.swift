import AttestModel
import AttestSupport
import AttestTools
import FoundationEssentials

extension Command {
    static var quotas: Command {
        Command(
            name: "quotas", summary: "Show a subject's allowances, and set its tier", body: .group([show, setTier]))
    }

    private static var show: Command {
        forSubject("show", "Show what a subject and its app have used and have left") { arguments in
            let (client, app, subject) = try arguments.target(assumesInstallation: true)
            try client.showQuotas(GetQuotasRequest(app: app, subject: subject), asJSON: arguments.has("--json"))
        }
    }

    private static var setTier: Command {
        let options = [
            Option("--tier", "NAME", help: "One that a quota of the app names"),
            Option("--for", "DURATION", help: "How long it lasts, such as 30d. By default it never ends"),
            Option("--until", "TIME", help: "When it ends, such as 2027-01-31T00:00:00Z"),
            Option("--end", help: "End the subject's tier now"), .note,
        ]
        return forSubject("set-tier", "Give a subject a tier's limits", options: options) { arguments in
            let tier = try arguments.tier()
            let (client, app, subject) = try arguments.target(assumesInstallation: true)
            let request = SetTierRequest(app: app, subject: subject, tier: tier, note: arguments["--note"] ?? "")
            try client.setTier(request, asJSON: arguments.has("--json"))
        }
    }
}

extension Arguments {
    fileprivate func tier() throws(Misuse) -> Tier? {
        guard ["--for", "--until", "--end"].count(where: has) <= 1 else {
            throw Misuse("give only one of --for, --until and --end")
        }
        let name = self["--tier"] ?? ""
        guard name.isEmpty == has("--end") else { throw Misuse("give either --tier NAME or --end") }
        let length = try duration("--for", in: .seconds(1) ... .seconds(36500 * 86400))
        let until = try instant("--until") ?? length.map { Date.now + $0.inSeconds }
        guard until ?? .distantFuture > .now else { throw Misuse("--until is in the past") }
        return name.isEmpty ? nil : Tier(name: name, until: until)
    }
}
