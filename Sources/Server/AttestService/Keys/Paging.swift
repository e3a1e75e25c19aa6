import AttestModel
import AttestRedis
import AttestStore
import AttestSupport

/// Where a scan goes on. It is nil for the first page.
func scanPosition(in token: String, from method: String) throws(CallFailure) -> ScanPosition? {
    let position = ScanPosition(token: token)
    guard token.isEmpty || position != nil else {
        throw .invalidArgument("page_token: expected one that \(method) returned, saw \(quoted(token))")
    }
    return position
}

/// Takes one step of a scan. A step cannot be resumed in its middle, so one that is too large is taken again, shorter.
/// `step` returns nil if the scan's position is lost.
func scanOnePage<Page>(isTooLarge: (Page) -> Bool, _ step: (_ effort: Int) async throws(StoreUnavailable) -> Page?)
    async throws(CallFailure) -> Page
{
    var effort = 1000
    while true {
        guard let page = try await usingRedis({ () async throws(StoreUnavailable) in try await step(effort) }) else {
            throw .aborted("Redis has restarted, failed over or moved slots; start the export again")
        }
        if !isTooLarge(page) || effort == 1 { return page }
        effort /= 2
    }
}
