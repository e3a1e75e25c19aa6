package import AttestModel
package import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

/// The calls that wait for Apple, on one loop: DeviceCheck, and the risk metric on demand.
package final class AppleService {
    private let apps: Apps
    /// These calls have their own budget, so that a slow Apple takes no place from any other call.
    package let calls = Budget(256)

    package init(apps: Apps) {
        self.apps = apps
    }

    package func validate(_ device: DeviceTokenRequest, for call: CallContext) async throws(CallFailure)
        -> DeviceTokenValidity
    {
        try await askApple(about: device, for: call) { (apple) async throws(AppleFailure) in
            try await apple.isValid(device.token, for: call.lifetime) ? .valid : .invalid
        }
    }

    package func queryBits(_ device: DeviceTokenRequest, for call: CallContext) async throws(CallFailure) -> BitsAnswer
    {
        try await askApple(about: device, for: call) { (apple) async throws(AppleFailure) in
            try await apple.bits(of: device.token, for: call.lifetime).map(BitsAnswer.bits) ?? .tokenInvalid
        }
    }

    package func updateBits(_ request: UpdateBitsRequest, for call: CallContext) async throws(CallFailure)
        -> DeviceTokenValidity
    {
        _ = try apps.named(request.device.app, for: call)
        guard request.bit0 != nil || request.bit1 != nil else { throw .invalidArgument("give bit0, bit1 or both") }
        let token = request.device.token
        return try await askApple(about: request.device, for: call) { (apple) async throws(AppleFailure) in
            // Both bits must be sent, so one that is to keep its value is read first.
            let setsBoth = request.bit0 != nil && request.bit1 != nil
            let old = setsBoth ? DeviceBits() : try await apple.bits(of: token, for: call.lifetime)
            guard let old else { return .invalid }
            let new = DeviceBits(bit0: request.bit0 ?? old.bit0, bit1: request.bit1 ?? old.bit1)
            return try await apple.set(new, of: token, for: call.lifetime) ? .valid : .invalid
        }
    }

    package func claimOffer(_ request: ClaimOfferRequest, for call: CallContext) async throws(CallFailure) -> OfferClaim
    {
        let app = try apps.named(request.device.app, for: call)
        guard request.bit <= 1 else { throw .invalidArgument("bit must be 0 or 1, and is \(request.bit)") }
        guard let apple = app.apple else { throw .noCredentials(in: app) }
        let permit = try calls.permit()
        defer { permit.release() }
        return try await ClaimFlow(request, at: apple, on: app.lane, for: call.lifetime).run()
    }

    package func refreshRisk(_ request: RefreshRiskRequest, for call: CallContext) async throws(CallFailure)
        -> RefreshOutcome
    {
        let app = try apps.named(request.app, for: call)
        let id = request.keyID
        guard let apple = app.apple else {
            let key = try await app.stores.keys.find(id).settled().outcome.orUnavailable()
            throw key == nil ? .noKey(id, in: app) : .noCredentials(in: app)
        }
        let permit = try calls.permit()
        defer { permit.release() }
        do {
            return try await RefreshFlow(app: app, apple: apple).refreshRisk(of: id, for: call.lifetime)
        } catch {
            throw switch error {
            case .noKey: .noKey(id, in: app)
            case .nothingToRedeem(let cause), .receiptRefused(let cause): .failedPrecondition(cause)
            case .badAnswer(let cause): .unavailable(cause)
            case .apple(let failure): CallFailure(failure)
            case .outage(let outage): CallFailure(outage)
            }
        }
    }

    private func askApple<Value>(
        about device: DeviceTokenRequest, for call: CallContext,
        _ ask: (AppleClient) async throws(AppleFailure) -> Value
    ) async throws(CallFailure) -> Value {
        let app = try apps.named(device.app, for: call)
        guard let apple = app.apple else { throw .noCredentials(in: app) }
        let permit = try calls.permit()
        defer { permit.release() }
        return try await askingApple { () async throws(AppleFailure) in try await ask(apple) }
    }
}

func askingApple<Value>(_ ask: () async throws(AppleFailure) -> Value) async throws(CallFailure) -> Value {
    do {
        return try await ask()
    } catch {
        throw CallFailure(error)
    }
}

extension CallFailure {
    fileprivate init(_ failure: AppleFailure) {
        self =
            switch failure {
            case .refused(let cause): .failedPrecondition(cause)
            case .unavailable(let cause): .unavailable(cause)
            }
    }

    fileprivate static func noCredentials(in app: App) -> CallFailure {
        .failedPrecondition("app \(quoted(app.settings.name)) has no apple section in the configuration")
    }
}
