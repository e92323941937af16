using Spec = (string Name, KerasCompat.DType DType, KerasCompat.Shape? Shape);

namespace KerasCompat;

public partial class Model
{
    /// <summary>
    /// A predictor with a snapshot of the weights as they are now. It outlives the model. Unless the
    /// options choose, ONNX Runtime runs it if the model converts, and TensorFlow otherwise.
    /// </summary>
    /// <param name="options">The threads and the engine.</param>
    /// <returns>A predictor with a copy of the present weights. Dispose it to free them.</returns>
    public Predictor ToPredictor(PredictorOptions? options = null)
    {
        options ??= new();
        DirectoryInfo scratch = Directory.CreateTempSubdirectory("keras-compat-");
        try
        {
            string path = Path.Combine(scratch.FullName, "model");
            if (options.Engine != TensorFlowEngine.EngineName && ToOnnxPredictor(path + ".onnx", options) is Predictor converted)
            {
                return converted;
            }

            Export(path);
            return Predictor.Load(path, safeMode: false, options: options);
        }
        finally
        {
            scratch.Delete(recursive: true);
        }
    }

    /// <summary>The signatures of a model that was loaded from a SavedModel folder, by name. Any other model has none.</summary>
    /// <returns>Each function's inputs and outputs, by its name.</returns>
    public IReadOnlyDictionary<string, Signature> GetSignatures()
    {
        return Py.Call<(string Name, Spec[] Inputs, Spec[] Outputs)[]>("serving.signatures", this)
            .ToDictionary(signature => signature.Name, signature => new Signature(Specs(signature.Inputs), Specs(signature.Outputs)));

        static TensorSpec[] Specs(Spec[] specs) => Array.ConvertAll(specs, spec => new TensorSpec(spec.Name, spec.DType, spec.Shape));
    }

    /// <summary>Runs one of <see cref="GetSignatures"/> on inputs by name.</summary>
    /// <param name="name">The function's name.</param>
    /// <param name="inputs">Its inputs, by name.</param>
    /// <returns>Its outputs.</returns>
    public Predictions CallSignature(string name, IReadOnlyDictionary<string, NDArray> inputs) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>("serving.call_signature", [this, Arguments.Required(name), Arguments.Required(inputs).ToDictionary()]));

    /// <summary>Null if the model does not convert or the library cannot run it, unless the options insist.</summary>
    private Predictor? ToOnnxPredictor(string path, PredictorOptions options)
    {
        bool insists = options.Engine is not null;
        if (!Py.CallUnrecorded<bool>("serving.write_onnx", [this, path, insists]))
        {
            return null;
        }

        try
        {
            ModelSource source = new(path) { NamesInputsAsIdentifiers = true }; // the same names, whichever engine is taken
            return new(source.Open(Py.Call<string>("serving.onnx_runtime_folder"), options));
        }
        catch (Exception error) when (!insists && error is KerasException or ArgumentException)
        {
            return null; // the environment has no library, or the process already holds an older one
        }
    }
}
