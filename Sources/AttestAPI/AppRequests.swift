package import AttestService

/// A request that concerns one app, so that a caller's scope can be checked in one place.
package protocol AppRequest: WireDecodable {
    var app: String { get }
}

extension AttestRequest: AppRequest {
    package var app: String { proof.app }
}

extension AssertRequest: AppRequest {
    package var app: String { proof.app }
}

extension ChallengeRequest: AppRequest {}
extension EvaluateRequest: AppRequest {}
extension GetPolicyRequest: AppRequest {}
extension UpdatePolicyRequest: AppRequest {}
extension GetStatsRequest: AppRequest {}
extension SubjectRequest: AppRequest {}
extension RevokeKeyRequest: AppRequest {}
extension ImportKeysRequest: AppRequest {}
extension ExportKeysRequest: AppRequest {}
extension RefreshRiskRequest: AppRequest {}
extension TokenRequest: AppRequest {}
extension UpdateBitsRequest: AppRequest {}
extension ClaimOfferRequest: AppRequest {}
