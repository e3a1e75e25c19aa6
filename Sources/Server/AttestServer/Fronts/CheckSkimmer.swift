import AttestAPI
import AttestGRPC
import AttestModel
import AttestService

/// Gives a verdict to a gRPC `Check` that the server has no room for. UNAVAILABLE would make a gateway serve it.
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
            let context = call.context
            let request = try skim.request { (app) throws(CallFailure) in
                try service.subjectHeader(of: app, for: context.caller)
            }
            try service.check(request, for: context) { [dialect] result in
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
