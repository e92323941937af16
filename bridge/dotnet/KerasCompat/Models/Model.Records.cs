using System.Runtime.CompilerServices;

namespace KerasCompat;

public partial class Model
{
    /// <summary>Runs the model on records, giving each input the property of its name, as its export does.</summary>
    /// <typeparam name="T">A class, a struct, an anonymous type, a dictionary by name, or a JSON object.</typeparam>
    /// <param name="records">The rows. Null is a gap, and other properties are not read.</param>
    /// <returns>The output, with a row for each record.</returns>
    /// <exception cref="ArgumentException">A record is null, lacks a property, or has a value that does not suit its column.</exception>
    /// <exception cref="InvalidOperationException">The model has several outputs, or an input that is not one value.</exception>
    public NDArray PredictRecords<T>(IEnumerable<T> records) => Predict(InputsOf(records));

    /// <summary>Finds the likeliest class of each record.</summary>
    /// <typeparam name="T">A class, a struct, an anonymous type, a dictionary by name, or a JSON object.</typeparam>
    /// <param name="records">The rows, as for <see cref="PredictRecords"/>.</param>
    /// <returns>One class for each record, in their order.</returns>
    /// <exception cref="ArgumentException">A record is null, lacks a property, or has a value that does not suit its column.</exception>
    /// <exception cref="InvalidOperationException">The model has no <see cref="ClassNames"/>, or no one output with a score for each.</exception>
    [OverloadResolutionPriority(-1)] // arrays of numbers, texts and NDArrays are not records
    public Classification[] Classify<T>(IEnumerable<T> records) => Classify(InputsOf(records));

    private Data InputsOf<T>(IEnumerable<T> records)
    {
        var (specs, metadata) = Py.Call<((string Name, DType DType, Shape Shape)[], string?)>("tables.described", this);
        return new RecordInputs(specs.Select(spec => new TensorSpec(spec.Name, spec.DType, spec.Shape)), metadata).From(records);
    }
}
