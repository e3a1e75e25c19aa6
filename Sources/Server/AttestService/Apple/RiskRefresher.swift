import AttestModel
package import AttestNetworking
import AttestStore
import AttestSupport
import AttestVerifier

/// Redeems one app's receipts as they fall due. Redis holds the schedule, the pace and any pause, for all servers.
package final class RiskRefresher {
    /// How a key's turn ended. The raw values are a metric's labels.
    package enum Ending: String, CaseIterable, Sendable {
        case refreshed
        case tooEarly = "too_early"
        case noData = "no_data"
        case nothingToRedeem = "nothing_to_redeem"
        case failed
    }

    private static let maxInFlight = 32
    /// Longer than a turn can take, so that a key goes to a second server only if the first has died.
    private static let lease = Duration.seconds(120)
    private static let longestPause = Duration.seconds(300)
    private static let busyInterval = Duration.milliseconds(50)
    /// An app with nothing due asks less and less often, so that a thousand idle apps cost Redis little.
    private static let longestIdleInterval = Duration.seconds(2)
    private static let waitAfterRefusal = Duration.seconds(86400)

    private let app: App
    private let apple: AppleClient
    private let loop: EventLoop
    private var inFlight = 0
    private var isStopped = false
    private var wakeUp = Promise<Void>()
    private var lastPause = Duration.zero
    private var pausedUntil = Moment.now

    /// Starts a refresher for each app that has background refreshes.
    package static func start(for apps: Apps, on loop: EventLoop) -> [RiskRefresher] {
        apps.all.compactMap { app in
            let apple = app.settings.refreshesInBackground ? app.apple : nil
            app.decider.tally.activity.refreshBacklog = apple == nil ? nil : 0
            return apple.map { RiskRefresher(app, $0, loop) }
        }
    }

    private init(_ app: App, _ apple: AppleClient, _ loop: EventLoop) {
        self.app = app
        self.apple = apple
        self.loop = loop
        loop.spawn { await self.run() }
    }

    /// Waits for the receipts that are on their way, since Apple has taken the old ones.
    package func stop() async {
        isStopped = true
        wakeUp.fulfill(())
        while inFlight > 0 { await loop.sleep(for: .milliseconds(20)) }
    }

    private func run() async {
        var interval = Self.busyInterval
        while !isStopped {
            let claim = try? await app.stores.refreshes.claim(
                atMost: Self.maxInFlight - inFlight, perSecond: apple.settings.refreshesPerSecond, lease: Self.lease
            ).value
            guard !isStopped else { return }
            if let claim { app.decider.tally.activity.refreshBacklog = claim.backlog }
            for id in claim?.ids ?? [] {
                inFlight += 1
                loop.spawn { [self] in
                    let ending = await takeTurn(of: id)
                    app.decider.tally.activity.refreshes[ending, default: 0] += 1
                    inFlight -= 1
                }
            }
            let isBusy = claim.map { $0.backlog > 0 || !$0.ids.isEmpty } ?? false
            interval = isBusy ? Self.busyInterval : min(Self.longestIdleInterval, interval * 1.25)
            wakeUp = Promise()
            await loop.sleep(for: interval, orUntil: wakeUp)
        }
    }

    private func takeTurn(of id: KeyID) async -> Ending {
        do {
            let result = try await RefreshFlow(app: app, apple: apple).refreshRisk(of: id, for: nil).result
            if result != .tooEarly { lastPause = .zero }
            return switch result {
            case .refreshed: .refreshed
            case .tooEarly: .tooEarly
            case .noData: .noData
            }
        } catch {
            switch error {
            case .noKey, .nothingToRedeem:
                _ = await app.stores.refreshes.remove(id).settled()
                return .nothingToRedeem
            case .receiptRefused(let cause):
                await backOff(because: cause)
                _ = await app.stores.refreshes.move(id, toDueIn: Self.waitAfterRefusal).settled()
            case .badAnswer(let cause):
                await backOff(because: cause)
                _ = await app.stores.refreshes.move(id, toDueIn: RefreshFlow.retryWait).settled()
            case .apple(let failure):
                await backOff(because: failure.description)
                _ = await app.stores.refreshes.move(id, toDueIn: lastPause).settled()
            case .outage:
                // The lease brings the key back.
                break
            }
            return .failed
        }
    }

    /// Calls that were in flight together count as one failure.
    private func backOff(because cause: String) async {
        guard pausedUntil <= .now else { return }
        lastPause = min(Self.longestPause, max(.seconds(1), lastPause * 2))
        let pause = lastPause * Double.random(in: 0.75...1)
        pausedUntil = .now + pause
        app.lane.server.log.warning(
            "pausing the refresh of receipts", ["app": app.settings.name, "for": pause.text, "cause": cause])
        _ = await app.stores.refreshes.pause(for: pause).settled()
    }
}
