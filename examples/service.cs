// Scores JSON requests with an exported model, on loopback. No Python runs.
//
//   keras-compat run examples/service.cs FOLDER [PORT]
//   curl http://127.0.0.1:8080/model
//   curl http://127.0.0.1:8080/predict -d '{"inputs": {"row": [[0.1, 0.2, 0.3, 0.4]]}}'
using System.Buffers;
using System.IO.Pipelines;
using System.Net;
using System.Text.Json;
using System.Text.Json.Serialization;
using KerasCompat;

const int MaxBodyBytes = 1 << 20;

ushort port = 8080;
if (args.Length is not (1 or 2) || (args.Length == 2 && !ushort.TryParse(args[1], out port)))
{
    Console.Error.WriteLine("Usage: service.cs FOLDER [PORT]. The folder is one that Model.Export wrote. Port 0 takes a free one.");
    return 2;
}

using Predictor? predictor = Open(args[0]); // one for all requests: any number of threads may call it
if (predictor is null)
{
    return 1;
}

WebApplicationBuilder builder = WebApplication.CreateEmptyBuilder(new());
builder.Logging.AddConsole().SetMinimumLevel(LogLevel.Warning);
builder.Services.AddRoutingCore();
builder.Services.ConfigureHttpJsonOptions(json => json.SerializerOptions.NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals);
builder.WebHost.UseKestrelCore().ConfigureKestrel(server =>
{
    server.Listen(IPAddress.Loopback, port);

    // Score has the limit. Kestrel's own would drop the connection before a client that is still sending hears why.
    server.Limits.MaxRequestBodySize = null;
});

await using WebApplication app = builder.Build();
app.MapGet("/model", () => new { inputs = predictor.Inputs.Select(Describe), outputs = predictor.Outputs.Select(Describe) });
app.MapPost("/predict", (HttpRequest request) => Score(predictor, request.BodyReader));
await app.StartAsync();
Console.WriteLine($"Listening on {app.Urls.Single()}");
await app.WaitForShutdownAsync();
return 0;

static Predictor? Open(string folder)
{
    try
    {
        return Predictor.Load(folder);
    }
    catch (Exception error) when (error is IOException or ArgumentException or KerasException)
    {
        Console.Error.WriteLine(error.Message);
        return null;
    }
}

static object Describe(TensorSpec spec) => new { name = spec.Name, dtype = spec.DType.Name, shape = spec.Shape };

static async Task<IResult> Score(Predictor predictor, PipeReader reader)
{
    ReadOnlySequence<byte> body = (await reader.ReadAtLeastAsync(MaxBodyBytes + 1)).Buffer;
    try
    {
        if (body.Length > MaxBodyBytes)
        {
            return Refuse(StatusCodes.Status413PayloadTooLarge, $"A request may have at most {MaxBodyBytes} bytes.");
        }

        using JsonDocument request = JsonDocument.Parse(body, new() { AllowDuplicateProperties = false });
        Predictions outputs = predictor.PredictAll(ReadInputs(request.RootElement, predictor.Inputs));
        return Results.Json(new { outputs = outputs.Names.ToDictionary(name => name, name => Nested(outputs[name])) });
    }
    catch (Exception error) when (error is JsonException or ArgumentException or InvalidOperationException)
    {
        // The predictor refuses a wrong shape or value with an ArgumentException that names the input.
        return Refuse(StatusCodes.Status400BadRequest, error.Message);
    }
    finally
    {
        reader.AdvanceTo(body.End);
    }
}

static IResult Refuse(int status, string reason) => Results.Json(new { error = reason }, statusCode: status);

static Dictionary<string, NDArray> ReadInputs(JsonElement request, IReadOnlyList<TensorSpec> specs)
{
    if (request.ValueKind != JsonValueKind.Object || !request.TryGetProperty("inputs", out JsonElement inputs) || inputs.ValueKind != JsonValueKind.Object)
    {
        throw new ArgumentException($"Expected {{\"inputs\": {{NAME: ROWS}}}}, for [{string.Join(", ", specs)}].");
    }

    return inputs.EnumerateObject().ToDictionary(
        input => input.Name,
        input => ReadArray(input.Value, specs.FirstOrDefault(spec => spec.Name == input.Name)
            ?? throw new ArgumentException($"There is no input \"{input.Name}\". The model takes [{string.Join(", ", specs)}].")));
}

static NDArray ReadArray(JsonElement rows, TensorSpec spec)
{
    List<int> shape = [];
    JsonElement[] level = [rows];
    while (level is [{ ValueKind: JsonValueKind.Array } first, ..])
    {
        shape.Add(first.GetArrayLength());
        level = level.All(row => row.ValueKind == JsonValueKind.Array && row.GetArrayLength() == shape[^1])
            ? [.. level.SelectMany(row => row.EnumerateArray())]
            : throw new ArgumentException($"The rows of \"{spec.Name}\" differ in length.");
    }

    try
    {
        NDArray values = spec.DType.Name switch
        {
            "string" => NDArray.From(Array.ConvertAll(level, value => value.GetString() ?? throw new FormatException())),
            "bool" => NDArray.From(Array.ConvertAll(level, value => value.GetBoolean())),
            "float16" or "float32" or "float64" => NDArray.From(Array.ConvertAll(level, value => value.GetDouble())),
            _ => NDArray.From(Array.ConvertAll(level, value => value.GetInt64())),
        };
        NDArray typed = values.Cast(spec.DType);
        bool overflowed = values.DType == DType.Float64
            ? !typed.Cast(DType.Float64).ToArray<double>().All(double.IsFinite)
            : typed.Cast(values.DType) != values;
        return overflowed ? throw new FormatException() : typed.Reshape([.. shape]);
    }
    catch (Exception error) when (error is FormatException or InvalidOperationException)
    {
        throw new ArgumentException($"The input \"{spec.Name}\" holds a value that is not {spec.DType}.", error);
    }
}

static object Nested(NDArray array) => array.Rank > 0
    ? Enumerable.Range(0, array.Shape[0]).Select(row => Nested(array[row])).ToArray()
    : array.DType.Name switch
    {
        "string" => array.Item<string>(),
        "bool" => array.Item<bool>(),
        "float32" => array.Item<float>(),
        "float16" or "float64" => array.Cast(DType.Float64).Item<double>(),
        _ => array.Cast(DType.Int64).Item<long>(),
    };
