import AttestAPI
import AttestGRPC
import AttestModel
import AttestService
import AttestSupport

/// `grpc.health.v1`, on one loop. Every service has the server's status.
final class HealthService {
    private let services: Set<String>
    private var watches: [ObjectIdentifier: any ResponseStream] = [:]

    var status = ServingStatus.notServing {
        didSet {
            guard status != oldValue else { return }
            for watch in watches.values { watch.send(status.encoded) }
        }
    }

    init(services: [String]) {
        self.services = Set(services + [""])
    }

    var routes: [Route] {
        let check = HealthRPC.check.route { [self] (request, _) throws(CallFailure) in
            guard services.contains(request.service) else {
                throw .notFound("this server has no service \(quoted(request.service))")
            }
            return status
        }
        return [
            check,
            Route(path: HealthRPC.watchPath, method: .streaming { [self] in Watch(health: self, responses: $0) }),
        ]
    }

    private final class Watch: StreamHandler {
        private let health: HealthService
        private let responses: any ResponseStream
        private var hasRequest = false

        init(health: HealthService, responses: any ResponseStream) {
            self.health = health
            self.responses = responses
        }

        func received(_ message: [UInt8]) {
            guard !hasRequest else {
                return responses.finish(Status(.internal, "Watch takes one request, and got more"))
            }
            hasRequest = true
            do {
                // The protocol keeps a watch of an unknown service open.
                guard health.services.contains(try HealthRequest(decoding: message).service) else {
                    return responses.send(ServingStatus.serviceUnknown.encoded)
                }
                health.watches[ObjectIdentifier(self)] = responses
                responses.send(health.status.encoded)
            } catch {
                responses.finish(Status(error))
            }
        }

        func receivedEnd() {
            if !hasRequest { responses.finish(Status(.internal, "Watch takes one request, and got none")) }
        }

        func ended() {
            health.watches[ObjectIdentifier(self)] = nil
        }
    }
}
