import AttestAPI
import AttestGRPC
import AttestNetworking
import AttestService

typealias Route = (path: String, method: Method)

extension RPC {
    /// Runs `handler` as a task for each call.
    func route(on loop: EventLoop, to handler: @escaping (Request, CallLifetime) async throws(CallFailure) -> Response)
        -> Route
    {
        route { request, call in
            loop.spawn {
                do throws(CallFailure) {
                    call.answer(.success(try await handler(request, call.lifetime)))
                } catch {
                    call.answer(Result<Response, _>.failure(error))
                }
            }
        }
    }

    /// `handler` must either throw, or see to it that the call is answered.
    func route(to handler: @escaping (Request, UnaryCall) throws(CallFailure) -> Void) -> Route {
        let method = Method.unary { bytes, call in
            do throws(CallFailure) {
                try handler(Request(decoding: bytes), call)
            } catch {
                call.fail(Status(error))
            }
        }
        return (path, method)
    }
}

extension UnaryCall {
    func answer(_ result: Result<some WireMessage, CallFailure>) {
        switch result {
        case .success(let response): succeed(response.encoded)
        case .failure(let failure): fail(Status(failure))
        }
    }
}

extension AppAttestService {
    func routes(on loop: EventLoop) -> [Route] {
        [
            AppAttestRPC.challenge.route(on: loop) { (request, _) async throws(CallFailure) in
                try await self.challenge(request)
            },
            AppAttestRPC.attest.route(on: loop) { (request, call) async throws(CallFailure) in
                try await self.attest(request, for: call)
            },
            AppAttestRPC.assert.route { (request, call) throws(CallFailure) in
                try self.assert(request, for: call.lifetime) { call.answer($0) }
            },
        ]
    }
}
