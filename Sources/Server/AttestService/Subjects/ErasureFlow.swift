import AttestModel
import AttestStore

/// One `DeleteSubject` call. Links go last, so that a call that is cut short can be repeated and still finds everything.
struct ErasureFlow {
    let app: App

    func run(_ request: DeleteSubjectRequest) async throws(StoreUnavailable) -> DeleteSubjectResponse {
        var response = DeleteSubjectResponse()
        for installation in try await app.stores.links.links(of: request.subject).installations {
            let accounts = try await app.stores.links.links(of: installation).accounts
            let isShared = accounts.contains { $0 != request.subject }
            if request.withInstallations, !isShared {
                response.deletedKeys += try await erase(installation)
                response.erasedInstallations.append(installation)
            } else {
                response.keptInstallations.append(installation)
            }
        }
        response.deletedKeys += try await erase(request.subject)
        return response
    }

    /// Returns the number of its keys.
    private func erase(_ subject: Subject) async throws(StoreUnavailable) -> Int {
        try await app.decider.failures.erase(of: subject)
        try await app.stores.exemptions.setEnd(nil, for: subject.tag).value
        try await app.stores.quotas.setTier(nil, for: subject.tag).value
        try await BlockFlow(app: app).eraseName(of: subject)
        let keyCount = try await app.stores.keys.eraseKeys(of: subject, alsoFrom: app.stores.refreshes)
        let erasure = Holder(erasureOf: Holder(subject.tag, in: app.rules))
        try await app.lane.revocationLog.add(holder: erasure.number, isRevoked: true)
        try await app.stores.links.erase(of: subject)
        return keyCount
    }
}
