using Microsoft.AspNetCore.Http;

namespace KerasCompat;

/// <summary>A hosted predictor's queue is full. If an endpoint lets it through, the server answers 503.</summary>
/// <param name="message">What the caller is told.</param>
public sealed class PredictorBusyException(string message) : BadHttpRequestException(message, StatusCodes.Status503ServiceUnavailable);
