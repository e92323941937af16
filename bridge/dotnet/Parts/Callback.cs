using System.Reflection;

namespace KerasCompat;

/// <summary>
/// One of <see cref="Callbacks"/>, or a class that derives from this one and overrides some of its hooks.
/// An exception in a hook ends the fit and reaches its caller.
/// </summary>
public class Callback : Handle
{
    private Model? model;

    /// <summary>For a callback that is written in C#.</summary>
    protected Callback()
    {
    }

    /// <summary>The model that is being fitted or run.</summary>
    protected Model Model => model ?? throw new InvalidOperationException("The callback has not been given to a model yet.");

    /// <summary>Called when a fit begins.</summary>
    public virtual void OnTrainBegin(Logs logs)
    {
    }

    /// <summary>Called when a fit ends.</summary>
    public virtual void OnTrainEnd(Logs logs)
    {
    }

    /// <summary>Called when an epoch begins.</summary>
    public virtual void OnEpochBegin(int epoch, Logs logs)
    {
    }

    /// <summary>Called when an epoch ends, after its validation.</summary>
    public virtual void OnEpochEnd(int epoch, Logs logs)
    {
    }

    /// <summary>Called when a training batch begins.</summary>
    public virtual void OnTrainBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when a training batch ends.</summary>
    public virtual void OnTrainBatchEnd(int batch, Logs logs)
    {
    }

    /// <summary>Called when an evaluation or validation begins.</summary>
    public virtual void OnTestBegin(Logs logs)
    {
    }

    /// <summary>Called when an evaluation or validation ends.</summary>
    public virtual void OnTestEnd(Logs logs)
    {
    }

    /// <summary>Called when an evaluation batch begins.</summary>
    public virtual void OnTestBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when an evaluation batch ends.</summary>
    public virtual void OnTestBatchEnd(int batch, Logs logs)
    {
    }

    /// <summary>Called when a prediction begins.</summary>
    public virtual void OnPredictBegin(Logs logs)
    {
    }

    /// <summary>Called when a prediction ends.</summary>
    public virtual void OnPredictEnd(Logs logs)
    {
    }

    /// <summary>Called when a prediction batch begins.</summary>
    public virtual void OnPredictBatchBegin(int batch, Logs logs)
    {
    }

    /// <summary>Called when a prediction batch ends.</summary>
    public virtual void OnPredictBatchEnd(int batch, Logs logs)
    {
    }

    internal Callback For(Model user)
    {
        model = user;
        return this;
    }

    // Only the overridden hooks, since a batch hook makes Keras wait for each batch's logs.
    private protected override object? Unattached() => new Made(
        "parts.callback_from",
        GetType().GetMethods()
            .Where(hook => hook.DeclaringType != typeof(Callback) && hook.GetBaseDefinition().DeclaringType == typeof(Callback))
            .ToDictionary(hook => hook.Name, AsDelegate));

    private Delegate AsDelegate(MethodInfo hook) =>
        hook.CreateDelegate(hook.GetParameters().Length == 1 ? typeof(Action<Logs>) : typeof(Action<int, Logs>), this);
}
