using System.Buffers;
using System.Globalization;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;
using Microsoft.AspNetCore.Http;

namespace KerasCompat.AspNetCore;

/// <summary>Answers one model's routes, and turns each fault into a status and <c>{"error": CAUSE}</c>.</summary>
internal sealed partial class ModelEndpoints(HostedPredictor predictor)
{
    private const int LongestError = 2000;

    // The answers are no HTML, and an error should be readable in a terminal.
    private static readonly JsonWriterOptions Plain = new() { Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping };

    /// <summary>Any other request under <c>/v1/models/</c>.</summary>
    public static Task Unknown(HttpContext context)
    {
        string asked = context.Request.RouteValues["rest"] as string ?? "";
        if (asked.EndsWith(":predict", StringComparison.Ordinal) && !HttpMethods.IsPost(context.Request.Method))
        {
            context.Response.Headers.Allow = HttpMethods.Post;
            return Refuse(context, StatusCodes.Status405MethodNotAllowed, "Use POST to predict.");
        }

        return Refuse(context, StatusCodes.Status404NotFound,
            $"Nothing answers {context.Request.Method} for \"{asked}\". A served model has POST NAME:predict, GET NAME and GET NAME/metadata, also under NAME/versions/NUMBER.");
    }

    public Task Status(HttpContext context) => Describe(context, ModelDocuments.Status);

    public Task Metadata(HttpContext context) => Describe(context, version => ModelDocuments.Metadata(predictor, version));

    public async Task Predict(HttpContext context)
    {
        ReadOnlyMemory<byte> reply;
        try
        {
            CheckVersion(context, predictor.Version);
            predictor.ThrowIfBusy();
            PredictCall call = new(predictor, await RequestBody.ReadAsync(context, predictor.Options.MaxRequestBytes).ConfigureAwait(false));
            Answer answer = await Run(call, context.RequestAborted).ConfigureAwait(false);
            CheckVersion(context, answer.Version); // a swap may have come between
            reply = Render(json => call.WriteAnswer(json, answer.Outputs));
        }
        catch (Exception error) when (error is OperationCanceledException or (IOException and not BadHttpRequestException))
        {
            context.Abort(); // the client has left
            return;
        }
        catch (Exception error)
        {
            (int status, string cause) = Explain(error);
            await Refuse(context, status, cause).ConfigureAwait(false);
            return;
        }

        await Send(context, StatusCodes.Status200OK, reply).ConfigureAwait(false);
    }

    private static ReadOnlyMemory<byte> Render(Action<Utf8JsonWriter> write)
    {
        ArrayBufferWriter<byte> buffer = new();
        using (Utf8JsonWriter json = new(buffer, Plain))
        {
            write(json);
        }

        return buffer.WrittenMemory;
    }

    private static async Task Send(HttpContext context, int status, ReadOnlyMemory<byte> body)
    {
        (context.Response.StatusCode, context.Response.ContentType, context.Response.ContentLength) = (status, "application/json", body.Length);
        await context.Response.BodyWriter.WriteAsync(body).ConfigureAwait(false);
    }

    private static Task Refuse(HttpContext context, int status, string cause)
    {
        if (status == StatusCodes.Status503ServiceUnavailable)
        {
            context.Response.Headers.RetryAfter = "1";
        }

        JsonObject body = new() { ["error"] = cause.Length > LongestError ? $"{cause[..LongestError]}..." : cause };
        return Send(context, status, Render(json => body.WriteTo(json)));
    }

    /// <summary>A path that starts at a root or a drive, and what Python adds to one in a traceback.</summary>
    [GeneratedRegex("""(File ")?(?<![\w/\\])([A-Za-z]:)?([/\\]+[^\s/\\"']+){2,}(", line \d+, in \S+)?""")]
    private static partial Regex Paths();

    private async Task<Answer> Run(PredictCall call, CancellationToken cancellation)
    {
        try
        {
            return await predictor.RunAsync(call.Inputs, blocks: false, cancellation).ConfigureAwait(false);
        }
        catch (ArgumentException error)
        {
            throw new ArgumentException(Paths().Replace(error.Message, "..."), error); // an engine may cite the files that it or the model was made from
        }
    }

    private (int Status, string Cause) Explain(Exception error)
    {
        switch (error)
        {
            case BadHttpRequestException refusal:
                return (refusal.StatusCode, refusal.Message);
            case ArgumentException { ParamName: var name }:
                return (StatusCodes.Status400BadRequest, error.Message.Replace($" (Parameter '{name}')", ""));
            case InvalidDataException:
                return (StatusCodes.Status400BadRequest, "The body cannot be decompressed.");
            case InsufficientMemoryException:
                return (StatusCodes.Status413PayloadTooLarge, "The request needs more memory than the service has. Send it in parts.");
            case ObjectDisposedException:
                return (StatusCodes.Status503ServiceUnavailable, "The service is stopping.");
            default:
                predictor.Telemetry.Failed(error);
                return (StatusCodes.Status500InternalServerError, "The model failed. The service's log has the cause.");
        }
    }

    private Task Describe(HttpContext context, Func<long, JsonObject> document)
    {
        long version = predictor.Version;
        return WrongVersion(context, version) is string cause
            ? Refuse(context, StatusCodes.Status404NotFound, cause)
            : Send(context, StatusCodes.Status200OK, Render(json => document(version).WriteTo(json)));
    }

    private void CheckVersion(HttpContext context, long served)
    {
        if (WrongVersion(context, served) is string cause)
        {
            throw new BadHttpRequestException(cause, StatusCodes.Status404NotFound);
        }
    }

    private string? WrongVersion(HttpContext context, long served) =>
        context.Request.RouteValues["modelVersion"] is string asked && long.Parse(asked, CultureInfo.InvariantCulture) != served
            ? $"The model \"{predictor.Name}\" serves version {served}, not {asked}."
            : null;
}
