import AttestSupport
import Dispatch

/// Calls an action on a loop at a moment. It is set rarely, so that many deadlines can share one.
///
/// It holds its action until it is dropped. Owners on a call's path drop it when they close, rather than capture
/// themselves weakly, since one weak reference slows every retain of an object.
package final class Alarm {
    /// Alarms have their own queue, because blocking work on the global one could hold up a deadline.
    private static let queue = DispatchQueue(label: "attestd.alarms")

    private let timer = DispatchSource.makeTimerSource(queue: queue)
    private let action: () -> Void
    private var due: Moment?

    package init(on loop: EventLoop, action: @escaping () -> Void) {
        self.action = action
        let ring = { [weak self] () -> Void in self?.ringIfDue() }
        timer.setEventHandler { loop.execute(ring) }
        timer.activate()
    }

    deinit {
        timer.cancel()
    }

    /// Does nothing if the alarm will ring by then anyway.
    package func ring(by moment: Moment) {
        if let due, due <= moment { return }
        due = moment
        timer.schedule(deadline: .now() + max(0, (moment - .now).inSeconds))
    }

    package func cancel() {
        due = nil
    }

    private func ringIfDue() {
        guard let moment = due else { return }
        due = nil
        // The timer may have fired for an earlier setting.
        if moment <= .now { action() } else { ring(by: moment) }
    }
}

extension EventLoop {
    /// For a task on this loop.
    package func sleep(for duration: Duration, orUntil woken: Promise<Void> = Promise()) async {
        let alarm = Alarm(on: self) { woken.fulfill(()) }
        alarm.ring(by: .now + duration)
        await woken.value
        alarm.cancel()
    }
}
