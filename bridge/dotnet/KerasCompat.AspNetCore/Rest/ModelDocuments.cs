using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace KerasCompat.AspNetCore;

/// <summary>The protocol's answers about a model. They are protocol buffers as JSON, in which a 64-bit integer is a string.</summary>
internal static class ModelDocuments
{
    public static JsonObject Status(long version) => new()
    {
        ["model_version_status"] = new JsonArray(new JsonObject
        {
            ["version"] = Text(version),
            ["state"] = "AVAILABLE",
            ["status"] = new JsonObject { ["error_code"] = "OK", ["error_message"] = "" },
        }),
    };

    public static JsonObject Metadata(HostedPredictor predictor, long version)
    {
        JsonObject signatures = new()
        {
            [predictor.Contract.Signature] = new JsonObject
            {
                ["inputs"] = Describe(InputsAsSent(predictor.Contract)),
                ["outputs"] = Describe(predictor.Outputs),
                ["method_name"] = "tensorflow/serving/predict",
            },
        };
        return new()
        {
            ["model_spec"] = new JsonObject { ["name"] = predictor.Name, ["signature_name"] = "", ["version"] = Text(version) },
            ["metadata"] = new JsonObject { ["signature_def"] = new JsonObject { ["signature_def"] = signatures } },
        };
    }

    /// <summary>A record has one value for each column, where the model takes a date or a precise number in parts.</summary>
    public static IEnumerable<TensorSpec> InputsAsSent(Contract contract) => contract.Inputs.Select(input =>
        contract.Columns is { ValueKind: JsonValueKind.Object } columns && columns.TryGetProperty(input.Name, out JsonElement column)
            ? new TensorSpec(input.Name, (string?)JsonObject.Create(column)?["kind"] switch { "date" or "time" => DType.String, "precise" => DType.Float64, _ => input.DType }, [null, 1])
            : input);

    private static JsonObject Describe(IEnumerable<TensorSpec> specs) => new(specs.Select(spec => KeyValuePair.Create<string, JsonNode?>(spec.Name, new JsonObject
    {
        ["dtype"] = spec.DType.Name switch
        {
            "float16" => "DT_HALF",
            "float32" => "DT_FLOAT",
            "float64" => "DT_DOUBLE",
            string name => $"DT_{name.ToUpperInvariant()}",
        },
        ["tensor_shape"] = new JsonObject
        {
            ["dim"] = new JsonArray([.. (spec.Shape?.ToArray() ?? []).Select(length => new JsonObject { ["size"] = Text(length), ["name"] = "" })]),
            ["unknown_rank"] = spec.Shape is null,
        },
        ["name"] = spec.Name,
    })));

    private static string Text(long number) => number.ToString(CultureInfo.InvariantCulture);
}
