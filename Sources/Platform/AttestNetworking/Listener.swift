import CAttestSystem
import Glibc

/// Accepts connections on a loop.
package final class Listener {
    /// With the port that the system chose, if 0 was asked for.
    package let endpoint: Endpoint

    private var watch: WatchedDescriptor?
    private var retry: Alarm?

    /// `onAccept` takes over each new connection's descriptor.
    package init(
        at wanted: Endpoint, on loop: EventLoop, log: Log, onAccept: @escaping (Int32) -> Void
    ) throws(SystemFailure) {
        let socket = try ListeningSocket(at: wanted)
        let descriptor = socket.descriptor
        endpoint = socket.endpoint
        retry = Alarm(on: loop) { [weak self] in self?.watch?.interest = .readable }
        watch = WatchedDescriptor(owning: descriptor, on: loop, for: .readable) { _ in
            while true {
                let accepted = attest_accept(descriptor)
                guard accepted >= 0 else { break }
                onAccept(accepted)
            }
            guard [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(errno) else { return }
            // The connection stays in the backlog, so without a pause the loop would spin.
            log.error("not accepting connections for a second", ["cause": "\(SystemFailure(toDo: "accept"))"])
            self.watch?.interest = []
            self.retry?.ring(by: .now + .seconds(1))
        }
    }

    package func close() {
        watch?.close()
    }
}
