using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>What any <see cref="IPredictor"/> can do with the names and settings of its export.</summary>
public static partial class PredictorExtensions
{
    /// <summary>Finds the likeliest class of each example. A single output unit stands for the second of two class names.</summary>
    /// <param name="predictor">A model that was exported with class names.</param>
    /// <param name="x">The inputs, as for <see cref="IPredictor.Predict(Data)"/>.</param>
    /// <returns>One class for each example, in their order.</returns>
    /// <exception cref="ArgumentException">The model cannot take the inputs, or gives NaN for them.</exception>
    /// <exception cref="InvalidOperationException">The model has no class names, or no one output with a score for each.</exception>
    public static Classification[] Classify(this IPredictor predictor, Data x) => Array.ConvertAll(predictor.Classify(x, top: 1), row => row[0]);

    /// <summary>Finds the likeliest class of each text.</summary>
    /// <param name="predictor">A model of one text input that was exported with class names.</param>
    /// <param name="texts">One text or many.</param>
    /// <returns>One class for each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null, or the model takes something else.</exception>
    /// <exception cref="InvalidOperationException">The model has no class names, or no one output with a score for each.</exception>
    [OverloadResolutionPriority(1)] // a string[] converts to Data too
    public static Classification[] Classify(this IPredictor predictor, params IEnumerable<string> texts) => predictor.Classify(Column(predictor, texts));

    /// <summary>Finds the likeliest few classes of each example.</summary>
    /// <param name="predictor">A model that was exported with class names.</param>
    /// <param name="x">The inputs, as for <see cref="IPredictor.Predict(Data)"/>.</param>
    /// <param name="top">The most classes to give for each example.</param>
    /// <returns>The classes of each example, the likeliest first.</returns>
    /// <exception cref="ArgumentException"><paramref name="top"/> is below 1, or the model cannot take the inputs, or gives NaN for them.</exception>
    /// <exception cref="InvalidOperationException">The model has no class names, or no one output with a score for each.</exception>
    public static Classification[][] Classify(this IPredictor predictor, Data x, int top)
    {
        IReadOnlyList<string> names = ClassScores.Required(Arguments.Required(predictor).ClassNames);
        return ClassScores.Rank(predictor.PredictAll(x), names, predictor.Metadata.GetValueOrDefault(ClassScores.ActivationKey), top);
    }

    /// <summary>Finds the likeliest class of each example, on the thread pool.</summary>
    /// <param name="predictor">A model that was exported with class names.</param>
    /// <param name="x">The inputs, as for <see cref="IPredictor.Predict(Data)"/>.</param>
    /// <param name="cancellationToken">Ends the task at once.</param>
    /// <returns>One class for each example, in their order.</returns>
    /// <exception cref="ArgumentException">The model cannot take the inputs, or gives NaN for them.</exception>
    /// <exception cref="InvalidOperationException">The model has no class names, or no one output with a score for each.</exception>
    /// <exception cref="OperationCanceledException">The token was cancelled.</exception>
    public static async Task<Classification[]> ClassifyAsync(this IPredictor predictor, Data x, CancellationToken cancellationToken = default)
    {
        IReadOnlyList<string> names = ClassScores.Required(Arguments.Required(predictor).ClassNames);
        Predictions outputs = await predictor.PredictAllAsync(x, cancellationToken).ConfigureAwait(false);
        return Array.ConvertAll(ClassScores.Rank(outputs, names, predictor.Metadata.GetValueOrDefault(ClassScores.ActivationKey), 1), row => row[0]);
    }

    /// <summary>Finds what a token classifier labels in each text, in whole words. A text that is too long for the model is read in parts.</summary>
    /// <param name="predictor">An exported token classifier, whose class names are such as O, B-PER and I-PER.</param>
    /// <param name="texts">One text or many.</param>
    /// <returns>The entities of each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null.</exception>
    /// <exception cref="InvalidOperationException">The model is not a token classifier.</exception>
    public static NamedEntity[][] FindEntities(this IPredictor predictor, params IEnumerable<string> texts) => predictor.FindEntities(texts, EntityGrouping.Words);

    /// <summary>Finds what a token classifier labels in each text. A text that is too long for the model is read in parts.</summary>
    /// <param name="predictor">An exported token classifier, whose class names are such as O, B-PER and I-PER.</param>
    /// <param name="texts">The texts.</param>
    /// <param name="grouping">Whether an entity may end inside a word.</param>
    /// <returns>The entities of each text, in their order.</returns>
    /// <exception cref="ArgumentException">A text is null.</exception>
    /// <exception cref="InvalidOperationException">The model is not a token classifier.</exception>
    public static NamedEntity[][] FindEntities(this IPredictor predictor, IEnumerable<string> texts, EntityGrouping grouping)
    {
        IReadOnlyDictionary<string, string> metadata = Arguments.Required(predictor).Metadata;
        string? record = metadata.GetValueOrDefault(TextRecord.Key), activation = metadata.GetValueOrDefault(ClassScores.ActivationKey);
        return Entities.Find(record, texts, predictor.ClassNames, x => predictor.Predict(x), grouping, activation);
    }

    private static Data Column(IPredictor predictor, IEnumerable<string> texts)
    {
        NDArray array = NDArray.From(Arguments.Required(texts).ToArray());
        return Arguments.Required(predictor).Inputs is [{ Shape.Rank: 2 }] ? array.Reshape(array.Size, 1) : array;
    }
}
