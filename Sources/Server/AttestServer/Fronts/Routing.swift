import AttestAPI
import AttestGRPC
import AttestModel
import AttestNetworking
import AttestService

/// How one RPC is answered.
struct Route {
    typealias Handler = (_ request: [UInt8], CallContext, @escaping (Result<[UInt8], CallFailure>) -> Void) -> Void

    let path: String
    let method: Method
    /// The same for the JSON API, which carries the message itself. Nil for a streaming call.
    var handler: Handler?
}

// A front only translates: bytes to a request, the call to its context, and the result back.
extension RPC {
    typealias Completion = (Result<Response, CallFailure>) -> Void

    /// For a handler that answers at once.
    func route(to handler: @escaping (Request, CallContext) throws(CallFailure) -> Response) -> Route {
        route(toCallback: { (request, call, completion) throws(CallFailure) in
            completion(.success(try handler(request, call)))
        })
    }

    /// For a handler that waits. Each call gets a task on the loop.
    func route(on loop: EventLoop, to handler: @escaping (Request, CallContext) async throws(CallFailure) -> Response)
        -> Route
    {
        route(toCallback: { request, call, completion in
            loop.spawn {
                do throws(CallFailure) {
                    completion(.success(try await handler(request, call)))
                } catch {
                    completion(.failure(error))
                }
            }
        })
    }

    /// For a handler on the fast path, which either throws or calls its completion once.
    func route(
        toCallback handler: @escaping (Request, CallContext, @escaping Completion) throws(CallFailure) -> Void,
        skimmer: (() -> any RequestSkimmer)? = nil
    ) -> Route {
        func run(_ bytes: [UInt8], for call: CallContext, completion: @escaping Completion) {
            do throws(CallFailure) {
                try handler(Request(decoding: bytes), call, completion)
            } catch {
                completion(.failure(error))
            }
        }
        let unary: Method.Unary = { bytes, call in run(bytes, for: call.context) { call.answer(with: $0) } }
        return Route(path: path, method: .unary(unary, skimmer: skimmer)) { bytes, call, completion in
            run(bytes, for: call) { completion($0.map(\.encoded)) }
        }
    }
}

extension UnaryCall {
    func answer(with result: Result<some WireEncodable, CallFailure>) {
        switch result {
        case .success(let response): succeed(response.encoded)
        case .failure(let failure): fail(Status(failure))
        }
    }

    var context: CallContext {
        CallContext(caller: principal as? Caller ?? .anonymous, peer: peer, lifetime: lifetime)
    }
}
