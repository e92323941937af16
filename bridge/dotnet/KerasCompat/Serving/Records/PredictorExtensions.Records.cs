using System.Runtime.CompilerServices;

namespace KerasCompat;

// The low priority leaves arrays of numbers, texts and NDArrays to the overloads that are meant for them.
public static partial class PredictorExtensions
{
    /// <summary>Runs a model on records, giving each input the property of its name. Null is a gap, and other properties are not read.</summary>
    /// <typeparam name="T">A class, a struct, an anonymous type, a dictionary by name, or a JSON object.</typeparam>
    /// <param name="predictor">A model with one output, whose inputs came from <see cref="Table.Encode"/>.</param>
    /// <param name="records">The rows. Letter case and punctuation in their names do not matter.</param>
    /// <returns>The output, with a row for each record.</returns>
    /// <exception cref="ArgumentException">A record is null, lacks a property, or has a value that does not suit its column.</exception>
    /// <exception cref="InvalidOperationException">The model has several outputs, or an input that is not one value.</exception>
    public static NDArray PredictRecords<T>(this IPredictor predictor, IEnumerable<T> records) =>
        Arguments.Required(predictor).Predict(RecordInputs.From(predictor, records));

    /// <summary>Runs a model on records, on the thread pool. The records are read before it returns.</summary>
    /// <param name="predictor">A model with one output, whose inputs came from <see cref="Table.Encode"/>.</param>
    /// <param name="records">The rows.</param>
    /// <param name="cancellationToken">Ends the task at once.</param>
    /// <inheritdoc cref="PredictRecords"/>
    public static Task<NDArray> PredictRecordsAsync<T>(this IPredictor predictor, IEnumerable<T> records, CancellationToken cancellationToken = default) =>
        Arguments.Required(predictor).PredictAsync(RecordInputs.From(predictor, records), cancellationToken);

    /// <summary>Finds the likeliest class of each record.</summary>
    /// <typeparam name="T">A class, a struct, an anonymous type, a dictionary by name, or a JSON object.</typeparam>
    /// <param name="predictor">A model with class names, whose inputs came from <see cref="Table.Encode"/>.</param>
    /// <param name="records">The rows, as for <see cref="PredictRecords"/>.</param>
    /// <returns>One class for each record, in their order.</returns>
    /// <exception cref="ArgumentException">A record is null, lacks a property, or has a value that does not suit its column.</exception>
    /// <exception cref="InvalidOperationException">The model has no class names, or no one output with a score for each.</exception>
    [OverloadResolutionPriority(-1)]
    public static Classification[] Classify<T>(this IPredictor predictor, IEnumerable<T> records) => predictor.Classify(Rows(predictor, records));

    /// <summary>Finds the likeliest few classes of each record.</summary>
    /// <param name="predictor">A model with class names, whose inputs came from <see cref="Table.Encode"/>.</param>
    /// <param name="records">The rows, as for <see cref="PredictRecords"/>.</param>
    /// <param name="top">The most classes to give for each record.</param>
    /// <returns>The classes of each record, the likeliest first.</returns>
    /// <inheritdoc cref="Classify{T}(IPredictor, IEnumerable{T})"/>
    [OverloadResolutionPriority(-1)]
    public static Classification[][] Classify<T>(this IPredictor predictor, IEnumerable<T> records, int top) => predictor.Classify(Rows(predictor, records), top);

    /// <summary>Finds the likeliest class of each record, on the thread pool. The records are read before it returns.</summary>
    /// <param name="predictor">A model with class names, whose inputs came from <see cref="Table.Encode"/>.</param>
    /// <param name="records">The rows, as for <see cref="PredictRecords"/>.</param>
    /// <param name="cancellationToken">Ends the task at once.</param>
    /// <inheritdoc cref="Classify{T}(IPredictor, IEnumerable{T})"/>
    [OverloadResolutionPriority(-1)]
    public static Task<Classification[]> ClassifyAsync<T>(this IPredictor predictor, IEnumerable<T> records, CancellationToken cancellationToken = default) =>
        predictor.ClassifyAsync(Rows(predictor, records), cancellationToken);

    private static Data Rows<T>(IPredictor predictor, IEnumerable<T> records) =>
        records is IEnumerable<string> texts ? Column(predictor, texts) : RecordInputs.From(predictor, records);
}
