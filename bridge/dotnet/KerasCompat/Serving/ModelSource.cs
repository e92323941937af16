using System.Text;

namespace KerasCompat;

/// <summary>A file or folder to serve, and what the caller asks of it. Its first bytes choose the engine.</summary>
internal sealed record ModelSource(string Location, string? Signature = null, bool SafeMode = true, string[]? Inputs = null, string[]? Outputs = null)
{
    private const string ViaKeras = "Open it with Model.Load, then call Export or ToPredictor";
    private const string ViaItsMaker = "Export the model to ONNX from the library that made it";

    private static readonly (int Offset, string Mark, string Refusal)[] OtherFormats =
    [
        (0, "PK\u0003\u0004", $"It is a zip archive. If it is a .keras file: {ViaKeras}. Unpack a zipped folder, and export a PyTorch model to ONNX"),
        (0, "\u0089HDF", $"It is an HDF5 file. {ViaKeras}"),
        (0, "\u001f\u008b", "It is compressed with gzip. Unpack it first"),
        (0, "version https://git-lfs", "It is a Git LFS pointer, not the model. Run git lfs pull"),
        (0, "node {", "It is a graph in text form. Write it again with as_text=False"),
        (7, "\0{", $"It is a safetensors file, which holds only weights. {ViaItsMaker}"),
        (0, "{", $"It is JSON. If it is a Keras architecture: {ViaKeras}. Convert a TensorFlow.js model with tensorflowjs_converter"),
        (0, "GGUF", $"It is a GGUF file. {ViaItsMaker}"),
        (0, "\u0080", $"It is a Python pickle. {ViaItsMaker}"),
        (4, "TFL3", "It is a TensorFlow Lite file. Serve the model that it was made from, or convert it with tf2onnx"),
        (4, "ORTM", "It is in ONNX Runtime's own .ort format. Serve the .onnx file that it was made from"),
    ];

    private enum Format
    {
        Onnx,
        SavedModel,
        FrozenGraph,
    }

    /// <summary>Whether the inputs of an ONNX file take the names that they would have in a SavedModel.</summary>
    public bool NamesInputsAsIdentifiers { get; init; }

    public IEngine Open(string? library, PredictorOptions options)
    {
        try
        {
            Format format = Recognize();
            CheckApplies(format, options.Engine);
            using Shutdown.Visit visit = Shutdown.EnterPython(); // exit must wait for native code, however it is reached
            return format switch
            {
                Format.Onnx => OpenOnnx(new(Location), library, options.ThreadLimit),
                Format.SavedModel => TextEngine.Around(
                    new TensorFlowEngine(SavedModelFolder.Read(Location, Signature, SafeMode), library, options.ThreadLimit), fileIsOurs: true, namesAsIdentifiers: true),
                _ => new TensorFlowEngine(FrozenGraph.Read(Location, Inputs, Outputs, SafeMode), library, options.ThreadLimit),
            };
        }
        catch (InvalidDataException error)
        {
            throw new ArgumentException($"Cannot serve {Location}. {error.Message}.", error);
        }
    }

    /// <summary>A protocol buffer with a small number as its field 1, and then another field.</summary>
    private static bool BeginsWithVersion(string head) => head is ['\b', _, not '\0', ..];

    /// <summary>A protocol buffer with a message as its field 1, which after its length has a text as its own field 1.</summary>
    private static bool BeginsWithNamedNode(string head) => head is ['\n', .. var rest] && rest.SkipWhile(length => length >= 0x80).ElementAtOrDefault(1) == '\n';

    private static string WhatElse(string head) =>
        Array.Find(OtherFormats, other => head.Length > other.Offset && head.AsSpan(other.Offset).StartsWith(other.Mark)).Refusal
        ?? (head == "" ? "It is empty" : "It is not an ONNX file, a SavedModel folder or a frozen graph");

    private IEngine OpenOnnx(OnnxFile file, string? library, int threads) =>
        TextEngine.Around(new OnnxEngine(file, library, threads, NamesInputsAsIdentifiers), file.IsOurs, NamesInputsAsIdentifiers);

    private Format Recognize()
    {
        if (Directory.Exists(Location))
        {
            return Format.SavedModel;
        }

        string head = ReadHead();
        if (BeginsWithVersion(head))
        {
            return Path.GetFileName(Location) == SavedModelFolder.GraphFile ? throw new InvalidDataException("It is a part of a SavedModel. Pass its folder") : Format.Onnx;
        }

        return BeginsWithNamedNode(head) ? Format.FrozenGraph : throw new InvalidDataException(WhatElse(head));
    }

    /// <summary>One char for each byte. Unlike File.Exists, opening tells a missing file from a forbidden one.</summary>
    private string ReadHead()
    {
        try
        {
            using FileStream file = File.OpenRead(Location == "" ? throw new FileNotFoundException() : Location);
            Span<byte> head = stackalloc byte[32];
            return Encoding.Latin1.GetString(head[..file.ReadAtLeast(head, head.Length, throwOnEndOfStream: false)]);
        }
        catch (IOException error) when (error is FileNotFoundException or DirectoryNotFoundException)
        {
            throw new FileNotFoundException($"There is no file or folder {Location}.", Location);
        }
    }

    private void CheckApplies(Format format, string? engine)
    {
        string needed = format == Format.Onnx ? OnnxEngine.EngineName : TensorFlowEngine.EngineName;
        if (engine is not null && engine != needed)
        {
            throw new InvalidDataException($"It needs the engine \"{needed}\", not \"{engine}\"");
        }

        if (Signature is not null && format != Format.SavedModel)
        {
            throw new InvalidDataException("Only a SavedModel has signatures. Leave that argument out");
        }

        if ((Inputs ?? Outputs) is not null && format != Format.FrozenGraph)
        {
            throw new InvalidDataException("It names its own inputs and outputs. Those arguments are for frozen graphs");
        }
    }
}
