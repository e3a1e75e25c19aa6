import AttestAPI
import AttestGRPC
import AttestModel
import AttestService

/// Gives a verdict to a gRPC `Check` that the server has no room for. UNAVAILABLE would look like an outage.
final class CheckSkimmer: RequestSkimmer {
    private let dialect: CheckSkim.Dialect
    private let service: AppAttestService
    private var skim: CheckSkim

    init(of dialect: CheckSkim.Dialect, for service: AppAttestService) {
        self.dialect = dialect
        self.service = service
        skim = CheckSkim(of: dialect, subjectHeaders: service.subjectHeaders)
    }

    func read(_ piece: UnsafeRawBufferPointer) {
        skim.read(piece)
    }

    func answer(_ call: UnaryCall) {
        do throws(CallFailure) {
            let checker = try service.checker(for: skim.app(), of: call.context.caller)
            let request = skim.request(subjectHeader: checker.subjectHeader)
            try checker.check(request, for: call.lifetime) { [dialect] result in
                switch dialect {
                case .attestd: call.answer(with: result)
                case .envoy: call.answer(with: result.map(EnvoyResponse.init))
                }
            }
        } catch {
            call.fail(Status(error))
        }
    }
}
