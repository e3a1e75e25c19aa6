import AttestModel
import CAttestMessages
import FoundationEssentials

extension Allowance {
    init(_ wire: Attestd__V1__Allowance) {
        let uses = elements(wire.n_uses, wire.uses).map { use in
            Use(
                quota: use.quota.name, window: use.window.name,
                windowStart: use.window_start?.pointee.date ?? Date(timeIntervalSince1970: 0), used: use.used)
        }
        self.init(tier: Tier(wire.tier, until: wire.tier_until), uses: uses)
    }
}

extension Arena {
    func allowance(_ allowance: Allowance) -> UnsafeMutablePointer<Attestd__V1__Allowance> {
        make(Attestd__V1__Allowance.self) { wire in
            wire.tier = bytes(allowance.tier?.name ?? "")
            wire.tier_until = timestamp(allowance.tier?.until)
            setList(count: &wire.n_uses, items: &wire.uses, to: allowance.uses.map(use))
        }
    }

    private func use(_ use: Allowance.Use) -> UnsafeMutablePointer<Attestd__V1__Allowance__Use>? {
        make(Attestd__V1__Allowance__Use.self) { wire in
            wire.quota = bytes(use.quota)
            wire.window = bytes(use.window)
            wire.window_start = timestamp(use.windowStart)
            wire.used = use.used
        }
    }
}
