import AttestModel
import AttestNetworking
import AttestStore
import AttestSupport

/// One `RotateChallengeSecret` call. The secret belongs to no one app.
struct SecretRotationFlow {
    let apps: Apps

    func run(_ request: RotateSecretRequest, for call: CallContext) async throws(CallFailure) -> RotateSecretResponse {
        guard call.caller.apps == nil else {
            throw .permissionDenied("all apps share the secret, and caller \(quoted(call.caller.name)) has only some")
        }
        try AuditLog.check(note: request.note)
        let audit = AuditLog(log: apps.lane.server.log, loop: apps.lane.pool.loop, app: "")
        try await audit.checkIsWritable()

        let method = "RotateChallengeSecret"
        let fields: Log.Fields = ["immediately": "\(request.isImmediate)", "note": request.note]
        do {
            let oldAcceptedUntil = try await usingRedis { () async throws(StoreUnavailable) in
                try await apps.lane.eras.rotate(isImmediate: request.isImmediate)
            }
            await audit.record("challenge secret rotated", method: method, of: call, fields)
            return RotateSecretResponse(oldAcceptedUntil: oldAcceptedUntil)
        } catch {
            await audit.record("change of unknown outcome", method: method, of: call, fields)
            throw error
        }
    }
}
