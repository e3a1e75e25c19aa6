import Glibc

extension EventLoop {
    /// Looks the endpoint up, connects to each of its addresses in turn, and returns the descriptor.
    /// Each of these steps gets `timeout`.
    package func dial(_ endpoint: Endpoint, timeout: Duration) async throws(SystemFailure) -> Int32 {
        let addresses = try await Resolver.shared(for: endpoint).addresses(on: self, timeout: timeout)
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
