import AttestEncoding
package import AttestSystem
import Dispatch

/// Calls an action on a loop at a moment. It is set rarely, so that many deadlines can share one.
package final class Alarm {
    private let timer = DispatchSource.makeTimerSource(queue: .global())
    private var due: Moment?

    package init(on loop: EventLoop, action: @escaping () -> Void) {
        let ring = { [weak self] in
            guard let self, let due else { return }
            // The timer may have fired for an earlier setting.
            guard due <= .now else { return schedule(due) }
            self.due = nil
            action()
        }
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
        schedule(moment)
    }

    package func cancel() {
        due = nil
    }

    private func schedule(_ moment: Moment) {
        timer.schedule(deadline: .now() + max(0, (moment - .now).inSeconds))
    }
}
