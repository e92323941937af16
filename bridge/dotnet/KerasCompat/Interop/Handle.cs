using System.Runtime.CompilerServices;
using Python.Runtime;

namespace KerasCompat;

/// <summary>
/// A reference to an object that lives in Python. <see cref="Dispose()"/> frees it at once; one that
/// is forgotten is freed by a later collection. A model keeps its own reference to its parts.
/// </summary>
public abstract class Handle : IDisposable
{
    private Slot? slot;
    private volatile bool disposed;
    private long address;

    private protected Handle()
    {
    }

    /// <summary>For a handle that is only a name or a number, which Python receives as such.</summary>
    private protected Handle(object literal) => Literal = literal;

    /// <summary>The Python side of an object that is written in C#.</summary>
    internal Peer? Peer { get; set; }

    internal bool IsDisposed => disposed;

    private protected object? Literal { get; }

    private protected bool IsAttached => slot is not null;

    private protected int IdentityHash => address == 0 ? RuntimeHelpers.GetHashCode(this) : address.GetHashCode();

    /// <summary>Frees the reference. Doing so again does nothing; any other use then throws.</summary>
    public void Dispose()
    {
        Dispose(disposing: true);
        GC.SuppressFinalize(this);
    }

    /// <summary>Needs the GIL. The reference becomes the handle's.</summary>
    internal void Attach(PyObject value, long? bytes)
    {
        slot = HandleTable.Add(this, value, bytes);
        if (GetType() == typeof(Tensor))
        {
            Ambient.Current?.Scope?.Add(this);
        }
        else if (this is Layer or Variable && Peer is null)
        {
            address = Results.Consume<long>(Py.Apply("runtime.host.address_of", value));
        }
    }

    /// <summary>Needs the GIL, which also keeps this from racing with disposal.</summary>
    internal PyObject ToPython()
    {
        // A model may still call a layer that its maker has disposed.
        ObjectDisposedException.ThrowIf(disposed && Peer?.IsCalling != true, this);
        Prepare();
        return slot is null ? Arguments.Convert(Unattached()) : slot.NewReference() ?? throw new ObjectDisposedException(GetType().Name);
    }

    internal void HoldWeakly(bool weakly) => slot?.HoldWeakly(weakly);

    /// <summary>Frees the reference, and in a subclass whatever else it owns.</summary>
    /// <param name="disposing">Always true, since a handle has no finalizer.</param>
    protected virtual void Dispose(bool disposing)
    {
        if (!disposed && slot is null)
        {
            disposed = true;
        }
        else if (!disposed && !Shutdown.HasFinished)
        {
            Py.Locked(this, static handle => handle.Release());
        }
    }

    private bool Release()
    {
        disposed = true;
        if (Peer is null)
        {
            HandleTable.Free(slot!);
        }
        else
        {
            Peer.HandOver(this);
        }

        return true;
    }

    /// <summary>A disposed handle's address may have gone to another object.</summary>
    private protected bool SharesObjectWith(object? other) =>
        ReferenceEquals(this, other) || (other is Handle { disposed: false } handle && !disposed && address != 0 && address == handle.address);

    /// <summary>Runs, with the GIL, each time the handle is passed to Python.</summary>
    private protected virtual void Prepare()
    {
    }

    /// <summary>What Python receives while there is no Python object behind this handle.</summary>
    private protected virtual object? Unattached() => Literal;

    /// <summary>Makes the Python object, for a constructor or on first use.</summary>
    private protected void Create(Made recipe) => Py.Locked(() =>
    {
        using Ambient.Entered entered = Ambient.Enter(Ambient.Current?.WithoutTapes());
        using PyObject value = Py.Apply("runtime.host.call_within", [entered.Contexts, Py.Function(recipe.Function), .. recipe.Inputs]);
        if (slot is null)
        {
            using PyObject described = Py.Apply("runtime.host.describe", value);
            Attach(value.NewReference(), Results.Read<(long, string[], long)>(described).Item3);
        }

        return true;
    });

    private protected T Get<T>(string attribute) => Py.Call<T>("runtime.host.get", this, attribute);

    private protected void Set(string attribute, object? value) => Py.Call("runtime.host.assign", this, attribute, value);

    private protected T Invoke<T>(string method, params (string Name, object? Value)[] named) =>
        Py.CallNamed<T>("runtime.host.call_method", [this, method], named);
}

/// <summary>A Python object that only the binding uses.</summary>
internal sealed class Opaque : Handle;
