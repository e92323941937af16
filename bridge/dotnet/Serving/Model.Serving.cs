using Spec = (string Name, KerasCompat.DType DType, KerasCompat.Shape? Shape);

namespace KerasCompat;

public partial class Model
{
    /// <summary>A predictor with a snapshot of the weights as they are now. It outlives the model.</summary>
    public Predictor ToPredictor()
    {
        DirectoryInfo scratch = Directory.CreateTempSubdirectory("keras-compat-");
        try
        {
            string folder = Path.Combine(scratch.FullName, "model");
            Export(folder);
            return Predictor.Load(folder, safeMode: false);
        }
        finally
        {
            scratch.Delete(recursive: true);
        }
    }

    /// <summary>The signatures of a model that was loaded from a SavedModel folder, by name. Any other model has none.</summary>
    public IReadOnlyDictionary<string, Signature> GetSignatures()
    {
        return Py.Call<(string Name, Spec[] Inputs, Spec[] Outputs)[]>("serving.signatures", this)
            .ToDictionary(signature => signature.Name, signature => new Signature(Specs(signature.Inputs), Specs(signature.Outputs)));

        static TensorSpec[] Specs(Spec[] specs) => Array.ConvertAll(specs, spec => new TensorSpec(spec.Name, spec.DType, spec.Shape));
    }

    /// <summary>Runs one of <see cref="GetSignatures"/> on inputs by name.</summary>
    public Predictions CallSignature(string name, IReadOnlyDictionary<string, NDArray> inputs) =>
        new(Py.CallUnrecorded<(string, NDArray)[]>("serving.call_signature", [this, Arguments.Required(name), Arguments.Required(inputs).ToDictionary()]));
}
