using System.Buffers;
using System.IO.Pipelines;
using System.Text;
using System.Text.Json;
using System.Text.Unicode;
using Microsoft.AspNetCore.Http;
using Microsoft.AspNetCore.Http.Features;
using Microsoft.AspNetCore.Http.Metadata;

namespace KerasCompat.AspNetCore;

/// <summary>Reads a body of bounded length as TensorFlow Serving's JSON, which has the words NaN, Infinity and -Infinity.</summary>
internal static class RequestBody
{
    // .NET's parser knows no such words, so each becomes a number that stands for it. NaN is nought times infinity.
    public const string NaN = "0e999", Infinity = "1e999";

    private static readonly JsonDocumentOptions Strict = new() { AllowDuplicateProperties = false };

    /// <exception cref="BadHttpRequestException">It is too long, or encoded.</exception>
    public static async Task<ReadOnlyMemory<byte>> ReadAsync(HttpContext context, int optionsLimit)
    {
        long limit = context.GetEndpoint()?.Metadata.GetMetadata<IRequestSizeLimitMetadata>()?.MaxRequestBodySize ?? optionsLimit;
        if (context.Features.Get<IHttpMaxRequestBodySizeFeature>() is { IsReadOnly: false } server)
        {
            server.MaxRequestBodySize = null; // the server would drop the connection before a client that is still sending hears why
        }

        if (context.Request.Headers.ContentEncoding is [_, ..] encodings && encodings != "identity")
        {
            throw new BadHttpRequestException("The body is compressed, and this service does not decompress requests.", StatusCodes.Status415UnsupportedMediaType);
        }

        if (context.Request.ContentLength > limit)
        {
            throw TooLong();
        }

        ArrayBufferWriter<byte> body = new();
        for (ReadResult read = default; !read.IsCompleted;)
        {
            read = await context.Request.BodyReader.ReadAsync(context.RequestAborted).ConfigureAwait(false);
            bool fits = body.WrittenCount + read.Buffer.Length <= limit;
            if (fits)
            {
                read.Buffer.CopyTo(body.GetSpan((int)read.Buffer.Length));
                body.Advance((int)read.Buffer.Length);
            }

            context.Request.BodyReader.AdvanceTo(read.Buffer.End);
            if (!fits)
            {
                throw TooLong();
            }
        }

        return body.WrittenMemory;

        BadHttpRequestException TooLong() => new($"A request may have at most {limit} bytes. Send it in parts.", StatusCodes.Status413PayloadTooLarge);
    }

    /// <param name="body">The bytes.</param>
    /// <param name="nan">The JSON that takes the place of NaN.</param>
    /// <exception cref="ArgumentException">It is not JSON.</exception>
    public static JsonDocument Parse(ReadOnlyMemory<byte> body, string nan)
    {
        body = body.Span.StartsWith(Encoding.UTF8.Preamble) ? body[Encoding.UTF8.Preamble.Length..] : body;
        if (!Utf8.IsValid(body.Span))
        {
            throw new ArgumentException("The body is not UTF-8. Send bytes as {\"b64\": BASE64}.");
        }

        try
        {
            return JsonDocument.Parse(body.Span.IndexOf("NaN"u8) >= 0 || body.Span.IndexOf("Infinity"u8) >= 0 ? WithoutWords(body.Span, nan) : body, Strict);
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException)
        {
            throw new ArgumentException(body.IsEmpty ? "The body is empty. Expected JSON." : $"The body is not valid JSON. {error.Message}", error);
        }
    }

    private static ReadOnlyMemory<byte> WithoutWords(ReadOnlySpan<byte> json, string nan)
    {
        // The spaces keep a number from merging with what the word touched.
        (byte[] Word, byte[] Number)[] words = [Pair("NaN", nan), Pair("Infinity", Infinity), Pair("-Infinity", $"-{Infinity}")];
        ArrayBufferWriter<byte> result = new(json.Length);
        bool isInString = false;
        int copied = 0;
        for (int i = 0; i < json.Length; i++)
        {
            isInString ^= json[i] == '"';
            if (isInString)
            {
                i += json[i] == '\\' ? 1 : 0;
                continue;
            }

            foreach ((byte[] word, byte[] number) in words)
            {
                if (json[i] == word[0] && json[i..].StartsWith(word))
                {
                    result.Write(json[copied..i]);
                    result.Write(number);
                    copied = i + word.Length;
                    i = copied - 1;
                    break;
                }
            }
        }

        result.Write(json[copied..]);
        return result.WrittenMemory;

        static (byte[], byte[]) Pair(string word, string number) => (Encoding.UTF8.GetBytes(word), Encoding.UTF8.GetBytes($" {number} "));
    }
}
