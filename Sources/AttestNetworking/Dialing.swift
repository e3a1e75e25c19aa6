package import AttestSystem
import Dispatch
import Glibc

extension EventLoop {
    /// Connects to each of the endpoint's addresses in turn, giving each `timeout`, and returns the descriptor.
    package func dial(_ endpoint: Endpoint, timeout: Duration) async throws(SystemFailure) -> Int32 {
        let addresses = try await withCheckedContinuation { continuation in
            DispatchQueue.global().async {
                continuation.resume(
                    returning: Result { () throws(SystemFailure) in try SocketAddress.resolve(endpoint) })
            }
        }.get()
        var code = ENOENT
        for address in addresses {
            let descriptor = address.makeSocket()
            guard descriptor >= 0 else {
                code = errno
                continue
            }
            code = address.apply(connect, to: descriptor) == 0 ? 0 : errno
            if code == EINPROGRESS { code = await outcomeOfConnecting(descriptor, timeout: timeout) }
            if code == 0 { return descriptor }
            close(descriptor)
        }
        throw SystemFailure(toDo: "connect to \(endpoint)", code: code)
    }

    /// An errno value, or 0.
    private func outcomeOfConnecting(_ descriptor: Int32, timeout: Duration) async -> Int32 {
        let outcome = Promise<Int32>()
        let alarm = Alarm(on: self) { outcome.fulfill(ETIMEDOUT) }
        let watch = WatchedDescriptor(owning: descriptor, on: self, for: .writable) { _ in
            var code: Int32 = 0
            var length = socklen_t(MemoryLayout<Int32>.size)
            getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &code, &length)
            outcome.fulfill(code)
        }
        alarm.ring(by: .now + timeout)
        defer {
            alarm.cancel()
            _ = watch.release()
        }
        return await outcome.value
    }
}
