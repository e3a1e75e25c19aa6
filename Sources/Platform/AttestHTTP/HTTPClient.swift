import AttestSupport
import CAttestCurl
import Dispatch

/// Calls through libcurl, which keeps connections for reuse and here follows no redirect. It works on a thread of its own while it has
/// transfers, so no handshake or lookup holds up a loop. Callers bound how many they start.
// Sendable because other threads touch only `inbox`, and wake the handle in the one way that libcurl allows.
package final class HTTPClient: @unchecked Sendable {
    private struct Inbox {
        var transfers: [Transfer] = []
        var isRunning = false
    }

    private static let maxIdleConnections = 64
    private static let started: Void = attest_curl_start()

    private let queue = DispatchQueue(label: "attestd.http")
    private let inbox = Locked(Inbox())
    private let multi: UnsafeMutableRawPointer?
    private var active: [UnsafeMutableRawPointer?: Transfer] = [:]

    package init() {
        Self.started
        multi = curl_multi_init()
        attest_curl_keep_connections(multi, Self.maxIdleConnections)
    }

    deinit {
        curl_multi_cleanup(multi)
    }

    package func send(_ request: OutgoingRequest) async throws(HTTPFailure) -> HTTPReply {
        try await withCheckedContinuation { continuation in
            let transfer = Transfer(request) { continuation.resume(returning: $0) }
            let wasRunning = inbox.withLock { inbox in
                inbox.transfers.append(transfer)
                defer { inbox.isRunning = true }
                return inbox.isRunning
            }
            if wasRunning { curl_multi_wakeup(multi) } else { queue.async { self.runUntilIdle() } }
        }.get()
    }

    private func runUntilIdle() {
        while let arrivals = takeArrivals() {
            for transfer in arrivals {
                active[transfer.handle] = transfer
                curl_multi_add_handle(multi, transfer.handle)
            }
            var count: Int32 = 0
            curl_multi_perform(multi, &count)
            while let message = curl_multi_info_read(multi, &count)?.pointee {
                curl_multi_remove_handle(multi, message.easy_handle)
                active.removeValue(forKey: message.easy_handle)?.finish(with: message.data.result)
            }
            if !active.isEmpty { curl_multi_poll(multi, nil, 0, 1000, nil) }
        }
    }

    /// Nil once there is nothing left to do.
    private func takeArrivals() -> [Transfer]? {
        inbox.withLock { inbox in
            defer { inbox.transfers = [] }
            inbox.isRunning = !inbox.transfers.isEmpty || !active.isEmpty
            return inbox.isRunning ? inbox.transfers : nil
        }
    }
}
