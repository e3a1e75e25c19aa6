import AttestAPI
import AttestGRPC

/// One reflection stream: an answer for each question, until the client is done.
final class ReflectionService: StreamHandler {
    private let reflection: Reflection
    private let responses: any ResponseStream

    static func routes(listing services: [String]) -> [Route] {
        let reflection = Reflection(services: services)
        return Reflection.paths.map { path in
            Route(path: path, method: .streaming { ReflectionService(reflection: reflection, responses: $0) })
        }
    }

    private init(reflection: Reflection, responses: any ResponseStream) {
        self.reflection = reflection
        self.responses = responses
    }

    func received(_ message: [UInt8]) {
        do {
            responses.send(try reflection.answer(message))
        } catch {
            responses.finish(Status(error))
        }
    }

    func receivedEnd() {
        responses.finish(.ok)
    }

    func ended() {}
}
