import AttestModel
import AttestNetworking
import AttestStore

extension Unverified {
    static let subjectBlocked = Unverified.refused(
        .subjectBlocked, detail: "subject: expected one that is not blocked, saw one that is")

    /// Whether a block would say more than this does. In an outage, Redis is not asked a second time.
    fileprivate var yieldsToABlock: Bool {
        guard case .refused(let reason, _) = self else { return false }
        return reason != .keyRevoked && reason != .subjectBlocked
    }
}

extension App {
    /// Shadow mode serves a request whose proof is missing or fails, so a blocked subject could simply send junk.
    /// This gives `completion` the block in place of the failure, if there is one. It may call that before it returns.
    func weighBlock(of subject: Subject?, against failure: Unverified, completion: @escaping (Unverified) -> Void) {
        guard let subject, failure.yieldsToABlock else { return completion(failure) }
        let lookup = keys.isBlocked(subject)
        lookup.whenSettled { completion((try? lookup.current()) == true ? .subjectBlocked : failure) }
    }

    /// Decides an assertion that has failed.
    func refuse(
        _ failure: Unverified, of proof: Proof, in scope: RequestScope, among group: FailureStore.Group,
        completion: @escaping AssertFlow.Completion
    ) {
        weighBlock(of: proof.subject, against: failure) { [self] weighed in
            let result = Result { () throws(CallFailure) in
                AssertResponse(verdict: try verdict(for: weighed, of: proof, in: scope, among: group))
            }
            completion(result)
        }
    }
}

extension AppAttestService {
    /// Decides a request through `Check` whose proof is missing or has failed.
    func refuse(_ failure: Unverified, in app: App, scope: RequestScope, completion: @escaping CheckCompletion) {
        do {
            try otherCalls.admit()
        } catch {
            return completion(.failure(error))
        }
        app.weighBlock(of: scope.subject, against: failure) { [otherCalls] weighed in
            otherCalls.giveBack()
            completion(Result { () throws(CallFailure) in try app.response(to: weighed, in: scope) })
        }
    }
}
