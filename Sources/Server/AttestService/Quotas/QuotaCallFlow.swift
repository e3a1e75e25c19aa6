import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport
import FoundationEssentials

// The app's own call `quotas`, by which it learns what its subject has left.
extension DeviceCallFlow {
    /// Unless it throws, it calls `completion` once, which may be before it returns.
    func listQuotas(of subject: Subject, completion: @escaping CheckFlow.Completion) throws(CallFailure) {
        var scope = try check.scope(of: request, by: subject, action: "")
        scope.action = check.app.policies.anyAction
        try check.checkProof(of: request, in: scope) { result in
            guard case .success(var response) = result else { return completion(result) }
            guard response.verdict?.reason != .overloaded else { return completion(.success(Self.overloaded(subject))) }
            // Shadow mode allows a failed proof, but nobody may read another's allowance.
            guard response.verdict?.isVerified == true else {
                response.answer = .denial
                return completion(.success(response))
            }
            guard let permit = try? check.shedder.permit() else {
                return completion(.success(Self.overloaded(subject)))
            }
            spawn(permit.held(until: completion)) { [response] in await addingQuotas(of: subject, to: response) }
        }
    }

    private func addingQuotas(of subject: Subject, to verified: CheckResponse) async -> CheckResponse {
        let app = check.app
        guard let quotas = try? await app.stores.quotas.read(app.settings.quotas, of: subject.tag).quotas else {
            let outage = CheckResponse.Answer(503, error: "quotas cannot be read at the moment")
            return CheckResponse(outage, subject: subject, retryAfter: jittered(Decider.waitInOutage))
        }
        var response = verified
        let notice = QuotaNotice(charge: "", quotas: quotas, now: app.lane.clock.now.unixSeconds)
        response.answer = CheckResponse.Answer(listing: notice)
        return response
    }
}
